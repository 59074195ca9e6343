#include "common.glsl"

// Four filtered samples that cover 4x4 texels. When the image is halved, they weigh each row and column 1, 3, 3, 1.
const vec2 HALVING[4] = {vec2(-0.75, -0.75), vec2(0.75, -0.75), vec2(-0.75, 0.75), vec2(0.75, 0.75)};

// A smaller image, enlarged without the creases of a single filtered sample.
vec3 enlarged(sampler2D image) {
    vec2 texel = 1.0 / vec2(textureSize(image, 0));
    vec3 sum = vec3(0);
    for (int y = -1; y <= 1; y++)
        for (int x = -1; x <= 1; x++)
            sum += (2 - abs(x)) * (2 - abs(y)) * textureLod(image, uv + vec2(x, y) * texel, 0.0).rgb;
    return sum / 16.0;
}
