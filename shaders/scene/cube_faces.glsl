// For a dispatch with a thread for each texel of a cube.
#pragma once

layout(local_size_x = 8, local_size_y = 8) in;

layout(rgba16f) writeonly uniform image2DArray faces;

// The cube of radiance holds it divided by this, since a sun is brighter than half floats go.
const float HEADROOM = 16.0;

vec3 on_cube(vec2 uv, uint face) {
    vec2 p = 2.0 * uv - 1.0;
    float side = face % 2 == 0 ? 1.0 : -1.0;
    if (face < 2) return vec3(side, -p.y, -side * p.x);
    return face < 4 ? vec3(p.x, side, side * p.y) : vec3(side * p.x, -p.y, side);
}

vec3 direction_at(vec2 texel, uint face) {
    return normalize(on_cube(texel / vec2(imageSize(faces).xy), face));
}
