#version 450
// Averages the noisy occlusion over one tile of its pattern, among the pixels that lie on the same surface.
#include "ssao.glsl"

uniform sampler2D noisy;

void main() {
    ivec2 texel = ivec2(uv * vec2(textureSize(depth, 0)));
    vec3 here = position_at(texel), normal = normal_at(texel, here);
    vec2 sum = 1e-3 * vec2(texelFetch(noisy, texel, 0).r, 1.0);
    for (int y = -2; y < 2; y++)
        for (int x = -2; x < 2; x++) {
            ivec2 other = texel + ivec2(x, y);
            float weight = 1.0 - abs(dot(position_at(other) - here, normal)) / (0.2 * radius);
            if (on_screen(other) && weight > 0.0)
                sum += weight * vec2(texelFetch(noisy, other, 0).r, 1.0);
        }
    result = source_at(vec2(0));
    result.rgb *= pow(max(sum.x / sum.y, 1e-4), strength);
}
