#version 450
// Copies an attribute that passes write into the table that hits look it up in.
#include "vertices.glsl"

writeonly buffer Target { vec4 target[]; };

void main() {
    for (uint i = gl_GlobalInvocationID.x; i < count; i += 64 * gl_NumWorkGroups.x) target[first_vertex + i] = vertex(i);
}
