#version 450
#include "common.glsl"

uniform sampler3D lut;
uniform Options {
    float amount;
    bool srgb;  // sampling has decoded the source, but a table is made for the stored values
};

void main() {
    result = source_at(vec2(0));
    vec3 color = srgb ? to_srgb(result.rgb) : result.rgb;
    vec3 size = vec3(textureSize(lut, 0));
    vec3 graded = textureLod(lut, (color * (size - 1.0) + 0.5) / size, 0.0).rgb;  // 0 and 1 are texel centres
    color = mix(color, graded, amount);
    result.rgb = srgb ? from_srgb(color) : color;
}
