#version 450
#include "common.glsl"

uniform Options {
    float threshold;
};

// The threshold comes before any filtering, so that a small light glows the same on whichever pixel it falls.
vec3 excess(ivec2 texel) {
    vec3 color = finite_light(texelFetch(source, clamp(texel, ivec2(0), textureSize(source, 0) - 1), 0).rgb);
    float peak = max(color.r, max(color.g, color.b));
    return color * (max(peak - threshold, 0.0) / max(peak, 1e-6));
}

void main() {
    // A tent two texels in radius. Where a side is odd, this pixel's centre drifts between the source's texels.
    vec2 center = uv * vec2(textureSize(source, 0)) - 0.5;
    vec3 sum = vec3(0);
    for (int y = -1; y <= 2; y++)
        for (int x = -1; x <= 2; x++) {
            vec2 texel = floor(center) + vec2(x, y);
            vec2 weight = (2.0 - abs(texel - center)) / 4.0;
            sum += weight.x * weight.y * excess(ivec2(texel));
        }
    result = vec4(sum, 1.0);
}
