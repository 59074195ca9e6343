#version 450
// Looks outwards in a few directions for the highest horizon. Each pixel of a 4x4 tile takes other directions and
// distances, and ssao.frag averages the tile.
#include "ssao.glsl"

const int DIRECTIONS = 4, STEPS = 5;
const float BIAS = 0.1;  // the sine of the lowest horizon that counts: the facets of a curved mesh stay below it

void main() {
    ivec2 texel = ivec2(gl_FragCoord.xy);
    vec3 here = position_at(texel), normal = normal_at(texel, here);
    float w = projection[2].w * here.z + projection[3].w;
    vec2 reach = 0.5 * radius * abs(vec2(projection[0].x, projection[1].y) / w) * vec2(textureSize(depth, 0));
    int cell = (texel.x & 3) + 4 * (texel.y & 3);

    float hidden = 0.0;
    for (int direction = 0; direction < DIRECTIONS; direction++) {
        float angle = 6.2831853 * (direction + cell * 7 % 16 / 16.0) / DIRECTIONS;
        float phase = fract((cell * DIRECTIONS + direction) * 0.618034), horizon = 0.0;
        for (int i = 0; i < STEPS; i++) {
            float part = (i + phase) / STEPS;
            ivec2 other = texel + ivec2(round(vec2(cos(angle), sin(angle)) * (1.0 + reach * part * sqrt(part))));
            vec3 towards = position_at(other) - here;
            float far = length(towards);
            if (on_screen(other) && far < radius) {
                float fade = 1.0 - pow(far / radius, 3.0);
                horizon = max(horizon, fade * (dot(normal, towards) / far - BIAS) / (1.0 - BIAS));
            }
        }
        hidden += horizon / DIRECTIONS;  // a horizon at this sine hides that share of its slice of the sky
    }
    result = vec4(1.0 - hidden);
}
