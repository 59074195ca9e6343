#version 450
// Only what exceeds the mean counts (Karlik et al.), since paths find even light well enough by themselves.
#include "sky.glsl"

layout(local_size_x = 128) in;  // a thread for each row

layout(r32f) uniform image2D sums;
uniform Counts { uint taps; };  // along each side of a cell. As a constant it makes compilers unroll, slowly.
shared float light_of_row[CELLS.y], excess_of_row[CELLS.y];

float brightness(ivec2 cell) {
    float sum = 0.0;
    for (uint i = 0; i < taps * taps; i++) {
        vec3 direction = direction_in_grid(vec2(cell) + (vec2(i % taps, i / taps) + 0.5) / float(taps));
        sum += largest(finite_environment(direction, PI / float(CELLS.x)));
    }
    return sum / float(taps * taps);
}

void main() {
    int row = int(gl_LocalInvocationID.x);
    float sum = 0.0, mean = 0.0;
    for (int x = 0; x < CELLS.x; x++) {
        float light = brightness(ivec2(x, row));
        imageStore(sums, ivec2(x, row), vec4(light));
        sum += light;
    }
    light_of_row[row] = sum;
    barrier();

    for (int y = 0; y < CELLS.y; y++) mean += light_of_row[y] / float(CELLS.x * CELLS.y);
    sum = 0.0;
    for (int x = 0; x < CELLS.x; x++) {
        sum += max(imageLoad(sums, ivec2(x, row)).r - 1.01 * mean, 0.0);
        imageStore(sums, ivec2(x, row), vec4(sum));
    }
    excess_of_row[row] = sum;
    barrier();

    sum = 0.0;
    for (int y = 0; y <= row; y++) sum += excess_of_row[y];
    imageStore(sums, ivec2(CELLS.x, row), vec4(sum));
}
