#version 450
#include "../effects/common.glsl"

uniform Options {
    float exposure;
    bool compress;
    bool encode;  // false where the target's format does it
};

// Khronos PBR Neutral: base colours under even white light come out as they are, and only highlights fade to white.
vec3 neutral(vec3 light) {
    const float F0 = 0.04, KNEE = 0.8 - F0, FADE = 0.15;
    float least = min(light.r, min(light.g, light.b));
    light -= least < 2.0 * F0 ? least - least * least / (4.0 * F0) : F0;
    float peak = max(light.r, max(light.g, light.b));
    if (peak <= KNEE) return light;
    float lowered = 1.0 - (1.0 - KNEE) * (1.0 - KNEE) / (peak + 1.0 - 2.0 * KNEE);
    return mix(vec3(lowered), light * lowered / peak, 1.0 / (FADE * (peak - lowered) + 1.0));
}

void main() {
    result = source_at(vec2(0));
    vec3 light = finite_light(result.rgb * exposure);
    if (compress) {
        // The curve is for a surface's own colour, which alpha has scaled. A glow that was added on top must not dim.
        float alpha = result.a > 0.0 ? clamp(result.a, 1e-4, 1.0) : 1.0;
        light = max(alpha * neutral(light / alpha), neutral(light));
    }
    result.rgb = encode ? to_srgb(light) : light;
}
