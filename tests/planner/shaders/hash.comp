#version 450
#include "hash.glsl"

layout(local_size_x = 4, local_size_y = 4) in;

#ifdef BUFFER
buffer Target { uint target[]; };
#define SIZE ivec3(4, 4, 1)
#define OLD target[at.x + 4 * at.y]
#define STORE(value) OLD = value
#else
#ifdef SLICES
layout(r32ui) uniform uimage3D target;
#else
layout(r32ui) uniform uimage2DArray target;
#endif
#define SIZE imageSize(target)
#define OLD imageLoad(target, ivec3(at, layer)).x
#define STORE(value) imageStore(target, ivec3(at, layer), uvec4(value))
#endif

void main() {
    ivec2 at = ivec2(gl_GlobalInvocationID.xy);
    if (gl_GlobalInvocationID.z > 0 || any(greaterThanEqual(at, SIZE.xy))) return;
    uint hash = hashed(0u, at);
    for (int layer = 0; layer < SIZE.z; layer++) {
#ifdef IN_PLACE
        STORE(1u + mixed(hash + layer, OLD) % top);
#else
        STORE(1u + (hash + layer) % top);
#endif
    }
}
