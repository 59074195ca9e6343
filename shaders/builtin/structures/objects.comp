#version 450
// Makes a VkAccelerationStructureInstanceKHR of each object. Spare room, and an object whose matrix has no inverse or
// whose mask is 0, become an empty mesh. Its mask is not 0, since Mesa 26 then loses other objects.
#include "sound.glsl"
layout(local_size_x = 64) in;

struct Instance { vec4 rows[3]; uint index_and_mask, group_and_flags; uvec2 tree; };

// `words` has four for each mesh and for the empty one (its tree's address, its first corner), then two for each object.
readonly buffer Table { uint count, room, meshes, offset, object_stride, row_stride, column_stride, unused, words[]; };
readonly buffer Source { float source[]; };
writeonly buffer Corners { uint first_corners[]; };
writeonly buffer Target { Instance target[]; };

bool has_inverse(vec4 rows[3]) {
    if (!(is_sound(rows[0]) && is_sound(rows[1]) && is_sound(rows[2]))) return false;
    vec3 scale = max(abs(rows[0].xyz), max(abs(rows[1].xyz), abs(rows[2].xyz)));
    if (any(lessThan(scale, vec3(1e-12)))) return false;
    return abs(determinant(mat3(rows[0].xyz / scale, rows[1].xyz / scale, rows[2].xyz / scale))) > 1e-6;
}

void main() {
    for (uint i = gl_GlobalInvocationID.x; i < room; i += 64 * gl_NumWorkGroups.x) {
        vec4 rows[3] = {vec4(0), vec4(0), vec4(0)};
        uvec2 object = uvec2(0);
        if (i < count) {
            object = uvec2(words[4 * meshes + 4 + 2 * i], words[4 * meshes + 5 + 2 * i]);
            for (uint n = 0; n < 12; n++)
                rows[n / 4][n % 4] = source[offset + i * object_stride + n / 4 * row_stride + n % 4 * column_stride];
        }
        if (object.x >> 24 == 0 || !has_inverse(rows)) {
            object = uvec2(meshes | 0x80000000, 0);
            rows = vec4[](vec4(1, 0, 0, NOWHERE.x), vec4(0, 1, 0, NOWHERE.y), vec4(0, 0, 1, NOWHERE.z));
        }
        uint mesh = 4 * (object.x & 0xffffff);
        target[i] = Instance(rows, i | object.x & 0xff000000, object.y, uvec2(words[mesh], words[mesh + 1]));
        first_corners[i] = words[mesh + 2];
    }
}
