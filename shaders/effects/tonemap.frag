#version 450
#include "common.glsl"

uniform Options {
    int curve;
    float exposure;
    bool encode;  // false where the target's format does it
};

vec3 compress(vec3 x) {
    switch (curve) {
    case 1: return x / (1.0 + x);
    case 2: return 1.0 - exp(-x);
    case 3: return x * (2.51 * x + 0.03) / (x * (2.43 * x + 0.59) + 0.14);  // Narkowicz's fit of the ACES curve
    }
    return x;
}

void main() {
    result = source_at(vec2(0));
    vec3 light = min(compress(finite_light(result.rgb * exposure)), 1.0);
    result.rgb = encode ? to_srgb(light) : light;
}
