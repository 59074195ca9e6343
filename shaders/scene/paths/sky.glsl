// The grid from which directions to the bright parts of the environment are drawn. Its cells have equal areas.
// Each row of the image holds its running sums, and in one more column the running sum of the rows.
#pragma once
#include "../environment.glsl"

const ivec2 CELLS = ivec2(256, 128);

vec3 direction_in_grid(vec2 cell) {
    float angle = 2.0 * PI * (cell.x / float(CELLS.x) - 0.5), y = 2.0 * cell.y / float(CELLS.y) - 1.0;
    float radius = sqrt(max(1.0 - y * y, 0.0));
    return vec3(radius * cos(angle), y, radius * sin(angle));
}

ivec2 cell_towards(vec3 direction) {
    float angle = direction.xz == vec2(0) ? 0.0 : atan(direction.z, direction.x);
    return clamp(ivec2(vec2(angle / (2.0 * PI) + 0.5, 0.5 * direction.y + 0.5) * vec2(CELLS)), ivec2(0), CELLS - 1);
}

vec3 finite_environment(vec3 direction, float angle) {
    vec3 light = environment_at(direction, angle);
    return mix(clamp(light, 0.0, 1e20), vec3(0), isnan(light));
}
