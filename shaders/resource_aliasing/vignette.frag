#version 450
// Darkens the corners.

uniform sampler2D source;

layout(location = 0) in vec2 uv;
layout(location = 0) out vec4 result;

void main()
{
    result = vec4(texture(source, uv).rgb * (1.1 - 1.2 * dot(uv - 0.5, uv - 0.5)), 1);
}
