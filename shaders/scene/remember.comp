#version 450
// Keeps each object's way to the screen, which the next frame compares with its own.
#include "frame.glsl"
#include "objects.glsl"

layout(local_size_x = 64) in;

uniform Counts { uvec3 rg_threads; };
layout(std430) readonly buffer Places { Placed placed[]; };
layout(std430) writeonly buffer Clips { mat4 clips[]; };

void main() {
    uint i = gl_GlobalInvocationID.x;
    if (i >= rg_threads.x) return;
    clips[i] = (placed[i].flags & HIDDEN) != 0 ? mat4(0) : frame.to_steady_clip * full(placed[i].matrix);
}
