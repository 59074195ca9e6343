#version 450
// Gives each object its way to the screen in the frame before.
#define Kept mat4
#include "frame.glsl"
#include "objects.glsl"
#include "trails.glsl"

layout(std430) readonly buffer Places { Placed placed[]; };
layout(std430) writeonly buffer ClipsBefore { mat4 clips_before[]; };

void main() {
    uint i = gl_GlobalInvocationID.x;
    if (!is_on_this_page(i)) return;
    mat4 clip = (placed[i].flags & HIDDEN) != 0 ? mat4(0) : frame.to_steady_clip * full(placed[i].matrix);
    clips_before[i] = exchanged(i, clip, mat4(0));
}
