// What measuring and painting share: the copied bits, and how to read them.
#extension GL_EXT_samplerless_texture_functions : require

const int UINT = 0, INT = 1, UNORM = 2, SRGB = 3, SNORM = 4, FLOAT = 5, DEPTH = 6;

uniform utexture2D texels;
uniform Content {
    int kind;
    int channels;
};

// The colour channels. One is repeated, and two get a third of 0.
vec3 numbers(uvec4 bits)
{
    vec3 value = kind == UINT ? vec3(bits) : kind == INT ? vec3(ivec3(bits)) : uintBitsToFloat(bits.rgb);
    return channels == 1 ? value.rrr : channels == 2 ? vec3(value.rg, 0) : value;
}

// Atomics take integers, so a float becomes one that sorts as it does. No finite number gives 0 or ~0.
uint ordered(float value)
{
    uint bits = floatBitsToUint(value);
    return bits >= 0x80000000u ? ~bits : bits | 0x80000000u;
}

float unordered(uint key)
{
    return uintBitsToFloat(key >= 0x80000000u ? key & 0x7fffffffu : ~key);
}
