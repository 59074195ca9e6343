#version 450
// Finds the range of the finite values, and picks one texel.
#include "texels.glsl"

layout(local_size_x = 8, local_size_y = 8) in;

buffer Measures {
    uvec4 picked;
    uint not_low;  // inverted, so that both start from the buffer's zeros
    uint high;
};
uniform Pick { ivec2 pick; };

void main()
{
    ivec2 size = textureSize(texels, 0), first = ivec2(gl_GlobalInvocationID), stride = 8 * ivec2(gl_NumWorkGroups);
    uint least = ~0u, most = 0u;
    for (int y = first.y; y < size.y; y += stride.y)
        for (int x = first.x; x < size.x; x += stride.x) {
            vec3 value = numbers(texelFetch(texels, ivec2(x, y), 0));
            if (channels == 2)
                value.b = value.r;
            // A depth's background is at one end, far from the scene, and would leave that no contrast.
            bvec3 counts = kind == DEPTH ? bvec3(value.r > 0.0 && value.r < 1.0) : lessThan(abs(value), vec3(3.4e38));
            uvec3 keys = uvec3(ordered(value.r), ordered(value.g), ordered(value.b));
            uvec3 lows = mix(uvec3(least), keys, counts), highs = mix(uvec3(most), keys, counts);
            least = min(min(least, lows.r), min(lows.g, lows.b));
            most = max(max(most, highs.r), max(highs.g, highs.b));
        }
    atomicMax(not_low, ~least);
    atomicMax(high, most);
    if (first == ivec2(0))
        picked = texelFetch(texels, clamp(pick, ivec2(0), size - 1), 0);
}
