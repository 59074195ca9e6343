#version 450
#include "common.glsl"

uniform Options {
    vec2 axis;
    float sigma;
};

void main() {
    vec4 sum = source_at(vec2(0));
    float total = 1.0;
    // A filtered sample between two texels weighs both, which halves the number of samples.
    for (float near = 1.0; near <= 4.0 * min(sigma, 64.0) + 0.5; near += 2.0) {
        vec2 distances = vec2(near, near + 1.0) / sigma;
        vec2 weights = exp(-0.5 * distances * distances);
        float both = weights.x + weights.y;
        vec2 offset = axis * (near + weights.y / both);
        sum += both * (source_at(offset) + source_at(-offset));
        total += 2.0 * both;
    }
    result = sum / total;
}
