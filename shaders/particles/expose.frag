#version 450
// Brings any amount of light into the screen's range, as film does.

uniform sampler2D light;

layout(location = 0) in vec2 uv;
layout(location = 0) out vec4 result;

void main()
{
    result = vec4(1 - exp(-texture(light, uv).rgb - vec3(0.001, 0.0015, 0.005)), 1);
}
