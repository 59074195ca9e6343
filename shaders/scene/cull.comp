#version 450
// Writes two draw commands for each batch and viewpoint. One thread walks a whole batch, which is short, so objects
// are drawn in the same order in every frame.
//
// The indices hold every mesh twice, the second time wound the other way. That copy draws mirrored objects, and the
// back faces of blended ones before their fronts, with no change of pipeline.
#include "bulbs.glsl"
#include "objects.glsl"

layout(local_size_x = 64) in;

struct Batch {
    uint first_object, object_count, first_index, index_count, first_reversed, first_vertex;
};

struct Command {
    uint index_count, instance_count, first_index, first_vertex, first_instance;
};

uniform Counts {
    uvec3 rg_threads;
    uint object_count;
    uint first_sorted;
};
layout(std430) readonly buffer SceneViewpoints { Viewpoint viewpoints[]; };
layout(std430) readonly buffer Order { uint order[]; };  // of the blended batches, the farthest first
layout(std430) readonly buffer Batches { Batch batches[]; };
layout(std430) readonly buffer Objects { Object objects[]; };
layout(std430) readonly buffer Places { Placed placed[]; };
layout(std430) writeonly buffer Shown { uint shown[]; };
layout(std430) writeonly buffer Commands { Command commands[]; };

bool in_frustum(Object object, mat4 to_clip) {
    mat4 rows = transpose(to_clip);
    vec4 x = rows[0], y = rows[1], z = rows[2], w = rows[3];
    vec4 planes[] = {w + x, w - x, w + y, w - y, z, w - z};
    for (int i = 0; i < 6; i++) {
        if (dot(planes[i], vec4(object.centre, 1)) + dot(abs(planes[i].xyz), object.reach) < 0.0) return false;
    }
    return true;
}

vec3 local_point(mat4 matrix, vec3 point) {
    return inverse(mat3(matrix)) * (point - matrix[3].xyz);
}

void main() {
    uint slot = gl_GlobalInvocationID.x, view = gl_GlobalInvocationID.y;
    if (slot >= rg_threads.x) return;
    Viewpoint viewpoint = viewpoints[view];
    bool sorted = view == 0 && slot >= first_sorted;
    Batch batch = batches[sorted ? order[slot - first_sorted] : slot];
    uint start = 2 * (view * object_count + batch.first_object);
    Command first = Command(batch.index_count, 0, batch.first_index, batch.first_vertex, start);
    Command second = Command(batch.index_count, 0, batch.first_reversed, batch.first_vertex, start + batch.object_count);

    for (uint i = batch.first_object; i < batch.first_object + batch.object_count; i++) {
        uint flags = placed[i].flags;
        mat4 matrix = full(placed[i].matrix);
        if ((flags & HIDDEN) != 0 || viewpoint.texel == 0.0) continue;
        if ((flags & DEFORMED) == 0 && !in_frustum(objects[i], viewpoint.to_clip * matrix)) continue;
        uint bulb = view > 0 && is_bulb(objects[i], local_point(matrix, viewpoint.origin)) ? ROUND_LIGHT : 0;
        if (bulb != 0 && (flags & GLOWS_IN_PART) == 0) continue;
        bool mirrored = (flags & MIRRORED) != 0;
        if (sorted) {
            first.first_index = mirrored ? batch.first_index : batch.first_reversed;
            second.first_index = mirrored ? batch.first_reversed : batch.first_index;
            if ((flags & DOUBLE_SIDED) != 0) shown[first.first_instance + first.instance_count++] = i | FROM_BEHIND;
        }
        if (sorted || mirrored) shown[second.first_instance + second.instance_count++] = i | bulb;
        else shown[first.first_instance + first.instance_count++] = i | bulb;
    }
    commands[2 * (view * rg_threads.x + slot)] = first;
    commands[2 * (view * rg_threads.x + slot) + 1] = second;
}
