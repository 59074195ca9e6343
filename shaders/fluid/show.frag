#version 450
#include "grid.glsl"

uniform sampler2D ink, pressure, velocity;
uniform Options { int mode; };

layout(location = 0) in vec2 uv;
layout(location = 0) out vec4 result;

// Warm above 0 and cold below.
vec3 signed_color(float value)
{
    return (value > 0 ? vec3(1, 0.3, 0.06) : vec3(0.05, 0.4, 1)) * abs(value) / (1 + abs(value));
}

void main()
{
    vec2 size = textureSize(velocity, 0);
    vec3 color = between(ink, uv * textureSize(ink, 0)).rgb;
    color *= max(color.r, max(color.g, color.b));  // thin ink is darker, which brings out the swirls
    if (mode == 2)
        color = signed_color(60 * between(pressure, uv * size).r / size.y);
    if (mode == 3)
        color = signed_color(2 * outflow(velocity, ivec2(uv * size)) * size.y);
    result = vec4(color + vec3(0.003, 0.004, 0.009), 1);
}
