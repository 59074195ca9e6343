#version 450
// The second half of the distance transform: the nearest of the rows above and below.
#include "common.glsl"

uniform usampler2D across;
uniform Options {
    vec4 color;
    float width;
};

void main() {
    ivec2 size = textureSize(across, 0), texel = ivec2(uv * vec2(size));
    int reach = int(ceil(min(width, 64.0)));
    float nearest = 255.0;
    for (int y = max(texel.y - reach, 0); y <= min(texel.y + reach, size.y - 1); y++)
        nearest = min(nearest, length(vec2(texelFetch(across, ivec2(texel.x, y), 0).r, y - texel.y)));
    float cover = nearest > 0.0 ? clamp(width + 1.0 - nearest, 0.0, 1.0) : 0.0;
    result = mix(source_at(vec2(0)), vec4(color.rgb, 1.0), cover * color.a);
}
