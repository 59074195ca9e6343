#version 450
// Gives each object its matrix for this frame.
#include "numbers.glsl"
#include "objects.glsl"

layout(local_size_x = 64) in;

uniform Counts { uvec3 rg_threads; };
layout(std430) readonly buffer Worlds { vec4 worlds[][3]; };  // zeros for a hidden node
layout(std430) readonly buffer Instances { vec4 instances[][3]; };
layout(std430) readonly buffer Objects { Object objects[]; };
layout(std430) writeonly buffer Places { Placed placed[]; };

void main() {
    uint i = gl_GlobalInvocationID.x;
    if (i >= rg_threads.x) return;
    Object object = objects[i];
    mat4 m = full(Affine(worlds[object.world])) * full(Affine(instances[object.instance]));
    float scale = (length(m[0].xyz) + length(m[1].xyz) + length(m[2].xyz)) / 3.0;
    uint flags = object.flags | (scale > 0.0 ? 0 : HIDDEN) | (determinant(mat3(m) / scale) < 0.0 ? MIRRORED : 0);
    m = transpose(m);
    placed[i] = Placed(Affine(vec4[](m[0], m[1], m[2])), object.material, object.node, flags, scale);
}
