#version 450
#extension GL_EXT_scalar_block_layout : require
// Gives each deformed vertex its place in the frame before.
#define Kept vec3
#include "trails.glsl"

layout(scalar) readonly buffer Moved { vec3 moved[]; };
layout(scalar) writeonly buffer MovedBefore { vec3 moved_before[]; };

void main() {
    uint i = gl_GlobalInvocationID.x;
    if (is_on_this_page(i)) moved_before[i] = exchanged(i, moved[i], moved[i]);
}
