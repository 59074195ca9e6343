// A hash of a salt, a place and all that a pass reads. Every value stays below 65521, and so fits any format in use.

layout(push_constant) uniform Push { uint salt; uint top; uint rg_iteration; };
uniform Table { uint bias; };
readonly buffer Words { uint words[]; };
uniform usampler2D picture;

uint mixed(uint hash, uint value) { return (hash * 31u + value) % 65521u; }

#define MIX_EVERY_LEVEL(image, value) \
    for (int mip = 0; mip < textureQueryLevels(image); mip++) { \
        ivec3 size = textureSize(image, mip); \
        for (int layer = 0; layer < size.z; layer++) \
            hash = mixed(hash, value(texelFetch(image, ivec3(at % size.xy, layer), mip).x)); \
    }
#define EIGHTHS(depth) uint(depth * 8.0 + 0.5)

#if defined(ONE) || defined(TWO)
uniform usampler2DArray first;
#endif
#if defined(TWO)
uniform usampler2DArray second;
#elif defined(SAMPLES)
uniform usampler2DMSArray first;
#elif defined(VOLUME)
uniform usampler3D first;
#elif defined(CUBE)
uniform usamplerCube first;
#elif defined(DEPTH)
uniform sampler2DArray first;
#elif defined(LOAD)
layout(r32ui) readonly uniform uimage2DArray first;
#endif

uint hashed(uint hash, ivec2 at) {
    hash = mixed(mixed(mixed(hash, salt + rg_iteration), at.x + 17 * at.y), bias);
    hash = mixed(hash, words[(at.x + 5 * at.y) % 16]);
    hash = mixed(hash, texelFetch(picture, at % textureSize(picture, 0), 0).x);
#if defined(ONE) || defined(TWO) || defined(VOLUME)
    MIX_EVERY_LEVEL(first, uint)
#endif
#if defined(TWO)
    MIX_EVERY_LEVEL(second, uint)
#elif defined(DEPTH)
    MIX_EVERY_LEVEL(first, EIGHTHS)
#elif defined(SAMPLES)
    ivec3 size = textureSize(first);
    for (int layer = 0; layer < size.z; layer++) hash = mixed(hash, texelFetch(first, ivec3(at % size.xy, layer), 3).x);
#elif defined(LOAD)
    ivec3 size = imageSize(first);
    for (int layer = 0; layer < size.z; layer++) hash = mixed(hash, imageLoad(first, ivec3(at % size.xy, layer)).x);
#elif defined(CUBE)
    for (int face = 0; face < 6; face++) {
        uvec4 centre = textureGather(first, vec3(equal(ivec3(face / 2), ivec3(0, 1, 2))) * (1 - face % 2 * 2));
        hash = mixed(hash, centre.x + centre.y + centre.z + centre.w);
    }
#endif
    return hash;
}
