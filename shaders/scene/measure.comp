#version 450
#extension GL_EXT_scalar_block_layout : require
// The box of each deformed primitive as it is now. One workgroup takes a whole primitive.
#include "jobs.glsl"
#include "objects.glsl"

const uint THREADS = 128;  // as in view.py
layout(local_size_x = THREADS) in;

layout(std430) readonly buffer Jobs { Job jobs[]; };
layout(scalar) readonly buffer Moved { vec3 moved[]; };
layout(std430) writeonly buffer Boxes { Box boxes[]; };

shared vec3 lows[THREADS], highs[THREADS];

void main() {
    Job job = jobs[gl_WorkGroupID.x];
    uint thread = gl_LocalInvocationIndex;
    vec3 low = vec3(1e38), high = -low;
    for (uint vertex = thread; vertex < job.vertex_count; vertex += THREADS) {
        vec3 position = moved[job.first_vertex + vertex];
        if (any(isnan(position)) || any(isinf(position))) continue;
        low = min(low, position);
        high = max(high, position);
    }
    lows[thread] = low;
    highs[thread] = high;
    barrier();
    if (thread != 0) return;
    for (uint other = 1; other < THREADS; other++) {
        low = min(low, lows[other]);
        high = max(high, highs[other]);
    }
    boxes[gl_WorkGroupID.x] = Box((low + high) / 2.0, (high - low) / 2.0);
}
