#version 450
// Makes the texels visible, by the rules of engine/results/previews.py, as large as they fit in the target.
#include "texels.glsl"

readonly buffer Measures {
    uvec4 picked;
    uint not_low;
    uint high;
};
uniform Options {
    vec2 rg_resolution;
    vec2 range;  // what is black and what is white; two equal numbers leave that to the content
};

layout(location = 0) in vec2 uv;
layout(location = 0) out vec4 result;

// Black for 0, and bright colours that differ for neighbouring numbers.
vec3 tagged(uvec3 integers)
{
    integers *= uvec3(1, channels > 1, channels > 2);
    uvec3 parts = integers * uvec3(1, 7919, 104729) % 191u;
    return integers == uvec3(0) ? vec3(0) : vec3(64u + (parts.r + parts.g + parts.b) * uvec3(181, 107, 37) % 191u) / 255.0;
}

vec3 shade(uvec4 bits)
{
    vec3 value = numbers(bits);
    float least = high == 0u ? 0.0 : unordered(~not_low), most = high == 0u ? 0.0 : unordered(high);
    if (any(isnan(value)))
        return vec3(1, 0, 1);
    if (any(isinf(value)))
        return vec3(0, 1, 1);
    if (range.x != range.y)
        return (value - range.x) / (range.y - range.x) * vec3(1, 1, channels != 2);
    switch (kind) {
    case UINT:
    case INT:
        return tagged(bits.rgb);
    case UNORM:
        return value;
    case SRGB:
        return mix(12.92 * value, 1.055 * pow(value, vec3(1.0 / 2.4)) - 0.055, step(0.0031308, value));
    case SNORM:
        return 0.5 + 0.5 * value;
    case DEPTH:
        return least < most && value.r > 0.0 && value.r < 1.0 ? 0.05 + 0.85 * (value - least) / (most - least) : value;
    }
    if (-least > max(most, 0.0) / 100.0)  // a filter's slight undershoot does not make an image signed
        return 0.5 + 0.5 * value / max(most, -least);
    value = max(value, 0.0);
    return most <= 1.0 ? value : channels < 3 ? value / most : pow(value / (1.0 + value), vec3(1.0 / 2.2));
}

void main()
{
    vec2 size = vec2(textureSize(texels, 0)), room = size / rg_resolution;
    vec2 at = (uv - 0.5) * rg_resolution * max(room.x, room.y) + 0.5 * size;
    bool inside = all(greaterThanEqual(at, vec2(0))) && all(lessThan(at, size));
    result = vec4(inside ? shade(texelFetch(texels, ivec2(at), 0)) : vec3(0.1), 1);
}
