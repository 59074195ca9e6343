#version 460
#include "query.glsl"
layout(local_size_x = 4) in;
writeonly buffer Hits { Hit hits[]; };

void main() { hits[gl_GlobalInvocationID.x] = cast_ray(gl_GlobalInvocationID.x); }
