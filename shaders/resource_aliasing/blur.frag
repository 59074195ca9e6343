#version 450
// A Gaussian blur in one direction. It widens away from the middle row, as a tilted lens does.

uniform sampler2D source;
uniform Blur { vec2 direction; };

layout(location = 0) in vec2 uv;
layout(location = 0) out vec4 result;

void main()
{
    vec2 size = textureSize(source, 0);
    vec2 stride = direction * size.y / size * 0.0025 * smoothstep(0.1, 0.5, abs(uv.y - 0.5));
    vec4 sum = vec4(0);
    for (int i = -6; i <= 6; i++)
        sum += exp(-i * i / 18.0) * vec4(textureLod(source, uv + i * stride, 0).rgb, 1);
    result = sum / sum.a;
}
