// For a dispatch with a thread for each texel of a cube.
#pragma once

layout(local_size_x = 8, local_size_y = 8) in;

layout(rgba16f) writeonly uniform image2DArray faces;

vec3 direction_at(vec2 texel, uint face) {
    vec2 p = 2.0 * texel / vec2(imageSize(faces).xy) - 1.0;
    float side = face % 2 == 0 ? 1.0 : -1.0;
    if (face < 2) return normalize(vec3(side, -p.y, -side * p.x));
    return normalize(face < 4 ? vec3(p.x, side, side * p.y) : vec3(side * p.x, -p.y, side));
}
