// The environment as paths meet it and aim at it. Directions are in world space.
#pragma once
#include "../frame.glsl"
#include "sky.glsl"

uniform sampler2D sums;

const ivec2 ALONG = ivec2(1, 0), DOWN = ivec2(0, 1), ROW_SUMS = ivec2(CELLS.x, 0);

vec3 sky_light(vec3 direction) {
    return frame.environment_intensity * finite_environment(to_environment(direction), 1e-9);
}

float sum_at(ivec2 first, ivec2 step, int index) {
    return index < 0 ? 0.0 : texelFetch(sums, first + step * index, 0).r;
}

bool sky_has_highlights() {
    return sum_at(ROW_SUMS, DOWN, CELLS.y - 1) > 0.0;
}

float chance_of(ivec2 first, ivec2 step, int count, int index) {
    float total = sum_at(first, step, count - 1);
    return total > 0.0 ? (sum_at(first, step, index) - sum_at(first, step, index - 1)) / total : 0.0;
}

int pick(ivec2 first, ivec2 step, int count, float random) {
    float wanted = random * sum_at(first, step, count - 1);
    int index = 0;
    for (int leap = count / 2; leap > 0; leap /= 2) {
        if (sum_at(first, step, index + leap - 1) <= wanted) index += leap;
    }
    return index;
}

float cell_density(ivec2 cell) {
    float chance = chance_of(ROW_SUMS, DOWN, CELLS.y, cell.y) * chance_of(DOWN * cell.y, ALONG, CELLS.x, cell.x);
    return chance * float(CELLS.x * CELLS.y) / (4.0 * PI);
}

float sky_density(vec3 direction) {
    return cell_density(cell_towards(to_environment(direction)));
}

vec3 sky_direction(vec2 which, vec2 where, out float density) {
    int row = pick(ROW_SUMS, DOWN, CELLS.y, which.y);
    ivec2 cell = ivec2(pick(DOWN * row, ALONG, CELLS.x, which.x), row);
    density = cell_density(cell);
    vec3 d = direction_in_grid(vec2(cell) + where);
    vec2 turn = frame.environment_turn;
    return vec3(turn.x * d.x + turn.y * d.z, d.y, turn.x * d.z - turn.y * d.x);
}
