#version 450
#include "hash.glsl"

#ifdef POINTS
layout(location = 0) flat in uint code;
#else
const uint code = 0;
#endif
#ifdef TALLY
buffer Tally { uint tally[]; };
#endif
layout(location = 0) out uint one;
layout(location = 1) out uint other;

void main() {
    ivec2 at = ivec2(gl_FragCoord.xy);
    one = hashed(code, at);
    other = mixed(one, 1u);
#ifdef TALLY
    atomicMax(tally[(at.x + 3 * at.y) % 16], 1u + one % top);
#endif
}
