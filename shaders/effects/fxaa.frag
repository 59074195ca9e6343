#version 450
// After the idea of Timothy Lottes's FXAA: a slanted edge is a staircase, and a pixel's place on its stair tells how
// much of it the other side would have covered.
#include "common.glsl"

const float STRIDES[10] = {1, 1, 1, 1, 1, 2, 2, 4, 4, 8};

float luma_at(vec2 offset) {
    return luma(source_at(offset).rgb);
}

// Walks along the edge to the stair's end. Returns the distance to it, and how the brightness changes there.
vec2 stair_end(vec2 start, vec2 along, float level, float tolerance) {
    vec2 end = vec2(0);
    for (int i = 0; i < STRIDES.length() && abs(end.y) < tolerance; i++) {
        end.x += STRIDES[i];
        end.y = luma_at(start + along * end.x) - level;
    }
    return vec2(end.x - 0.5, abs(end.y) < tolerance ? 0.0 : end.y);
}

void main() {
    result = source_at(vec2(0));
    float here = luma(result.rgb);
    vec4 sides = vec4(luma_at(vec2(-1, 0)), luma_at(vec2(1, 0)), luma_at(vec2(0, -1)), luma_at(vec2(0, 1)));
    float high = max(here, max(max(sides.x, sides.y), max(sides.z, sides.w)));
    float low = min(here, min(min(sides.x, sides.y), min(sides.z, sides.w)));
    if (high - low < max(0.04, high / 8.0))
        return;

    vec4 corners = vec4(luma_at(vec2(-1, -1)), luma_at(vec2(1, -1)), luma_at(vec2(-1, 1)), luma_at(vec2(1, 1)));
    vec3 row = vec3(sides.x, here, sides.y), column = vec3(sides.z, here, sides.w);
    vec3 bend_x = vec3(corners.x + corners.y, sides.x + sides.y, corners.z + corners.w) - 2.0 * column;
    vec3 bend_y = vec3(corners.x + corners.z, sides.z + sides.w, corners.y + corners.w) - 2.0 * row;
    bool level_edge = dot(abs(bend_y), vec3(1, 2, 1)) >= dot(abs(bend_x), vec3(1, 2, 1));

    vec2 along = level_edge ? vec2(1, 0) : vec2(0, 1);
    vec2 rises = (level_edge ? sides.zw : sides.xy) - here;
    bool before = abs(rises.x) >= abs(rises.y);
    vec2 across = before ? -along.yx : along.yx;
    float rise = before ? rises.x : rises.y;

    vec2 back = stair_end(across / 2.0, -along, here + rise / 2.0, abs(rise) / 4.0);
    vec2 ahead = stair_end(across / 2.0, along, here + rise / 2.0, abs(rise) / 4.0);
    vec2 nearer = back.x < ahead.x ? back : ahead;
    if (nearer.y * rise > 0.0)  // at that end, the other side takes over this row
        result = source_at(across * (0.5 - nearer.x / (back.x + ahead.x)));
}
