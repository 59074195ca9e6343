#version 450
// Writes out the corners of each triangle. One with a corner that is NaN or out of range shrinks to a point.
#include "vertices.glsl"
#include "sound.glsl"

readonly buffer Corners { uint corners[]; };
writeonly buffer Target { float target[]; };

void main() {
    for (uint i = gl_GlobalInvocationID.x; i < count; i += 64 * gl_NumWorkGroups.x) {
        vec3 points[3], spare = NOWHERE;
        bool whole = true;
        for (uint c = 0; c < 3; c++) {
            points[c] = vertex(corners[first_corner + 3 * i + c] - first_vertex).xyz;
            if (is_sound(vec4(points[c], 0))) spare = points[c];
            else whole = false;
        }
        for (uint n = 0; n < 9; n++) target[9 * (first_triangle + i) + n] = whole ? points[n / 3][n % 3] : spare[n % 3];
    }
}
