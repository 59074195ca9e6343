#version 450
#include "common.glsl"

uniform sampler2DArray weights;  // with two layers, the result is the length of the two sums
uniform Space {
    bool rg_top_down;
};

vec3 weighted_sum(ivec2 size, int layer) {
    ivec2 down = ivec2(1, rg_top_down ? 1 : -1);
    vec3 sum = vec3(0);
    for (int y = 0; y < size.y; y++)
        for (int x = 0; x < size.x; x++)
            sum += texelFetch(weights, ivec3(x, y, layer), 0).r * source_at((ivec2(x, y) - size / 2) * down).rgb;
    return sum;
}

void main() {
    ivec3 size = textureSize(weights, 0);
    vec3 sum = weighted_sum(size.xy, 0);
    if (size.z == 2) {
        vec3 other = weighted_sum(size.xy, 1);
        sum = sqrt(sum * sum + other * other);
    }
    result = vec4(sum, source_at(vec2(0)).a);
}
