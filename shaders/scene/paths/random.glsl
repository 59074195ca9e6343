// A path's random numbers. They depend on its pixel and its number alone, so the same frames give the same picture.
#pragma once
#include "rays.glsl"

// Irrational steps, in units of 2^-32, whose multiples cover a square evenly: Roberts's, and roots of primes.
const uvec2 IN_PIXEL = uvec2(3242174889u, 2447445414u);
const uvec2 TO_SKY = uvec2(3144134277u, 2654435769u), TO_SCATTER = uvec2(1779033703u, 2773480762u);

uint pixel_seed, path_number, numbers_drawn;

void start_path(uvec2 pixel, uint number) {
    pixel_seed = scrambled(pixel.y << 16 | pixel.x);
    path_number = number;
    numbers_drawn = 0;
}

uint random_bits() {
    return scrambled(pixel_seed ^ scrambled(scrambled(path_number) + numbers_drawn++));
}

float random() {
    return fraction_of(random_bits());
}

vec2 random_pair() {
    float first = random();
    return vec2(first, random());
}

vec2 stepped(uvec2 start, uvec2 step) {
    uvec2 bits = start + path_number * step;
    return vec2(fraction_of(bits.x), fraction_of(bits.y));
}

// The first path goes through the centre.
vec2 within_pixel() {
    return stepped(uvec2(1u << 31), IN_PIXEL);
}

// Most noise comes from the first bounce, so a pixel's paths spread evenly there.
vec2 pair_for(uvec2 step, uint bounce) {
    if (bounce > 0) return random_pair();
    return stepped(uvec2(scrambled(pixel_seed + step.x), scrambled(pixel_seed + step.y)), step);
}
