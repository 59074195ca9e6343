#version 450
#extension GL_EXT_scalar_block_layout : require
#include "frame.glsl"
#include "objects.glsl"
#define VARYING out
#include "varyings.glsl"

layout(constant_id = 4) const bool BUMPY = true;  // some material has a normal map

layout(location = 0) in vec3 position;
layout(location = 1) in vec3 normal;
layout(location = 2) in vec4 tangent;
layout(location = 3) in vec4 texcoords;
layout(location = 4) in vec4 color;

layout(std430) readonly buffer Shown { uint shown[]; };
layout(std430) readonly buffer Places { Placed placed[]; };
layout(std430) readonly buffer ClipsBefore { mat4 clips_before[]; };
layout(scalar) readonly buffer MovedBefore { vec3 moved_before[]; };

void main() {
    at_object = shown[gl_InstanceIndex];
    uint object = at_object & ~FROM_BEHIND;
    mat4 matrix = full(placed[object].matrix);
    at_position = (matrix * vec4(position, 1)).xyz;
    at_normal = unit(normal_matrix(mat3(matrix)) * normal, vec3(0));
    at_tangent = BUMPY ? vec4(unit(mat3(matrix) * tangent.xyz, vec3(0)), tangent.w) : vec4(0);
    at_texcoords = texcoords;
    at_color = COLORED ? color : vec4(1);
    at_clip_before = vec3(0);
    if (MOTION) {
        vec3 before = (placed[object].flags & DEFORMED) != 0 ? moved_before[gl_VertexIndex] : position;
        at_clip_before = (clips_before[object] * vec4(before, 1)).xyw;
    }
    gl_Position = in_graph_space(frame.to_clip * vec4(at_position, 1));
    gl_PointSize = frame.point_size;
}
