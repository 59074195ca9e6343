#version 450
// One thread for each gem. Those in view take the next place in the list.
#include "gems.glsl"

layout(local_size_x = 64) in;

uniform Frustum { vec4 planes[6]; bool keep_all; uint mesh_indices; };
writeonly buffer Visible { uint visible[]; };

// VkDrawIndexedIndirectCommand
buffer Command
{
    uint index_count;
    uint instance_count;
    uint first_index;
    int vertex_offset;
    uint first_instance;
} command;

void main()
{
    uint i = gl_GlobalInvocationID.x;
    if (i == 0)
        command.index_count = mesh_indices;
    if (i >= gems.length())
        return;

    for (int side = 0; side < 6 && !keep_all; side++)
        if (dot(planes[side], vec4(gems[i].center, 1)) < -gems[i].radius)
            return;
    visible[atomicAdd(command.instance_count, 1)] = i;
}
