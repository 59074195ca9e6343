// The first half of an exact distance transform: how many pixels away the mask is within this row.

layout(location = 0) in vec2 uv;
layout(location = 0) out uint gap;

uniform Options {
    vec2 rg_resolution;
    float width;
};

bool inside_at(int offset) {
    ivec2 size = textureSize(mask, 0);
    ivec2 texel = ivec2((uv + vec2(offset, 0) / rg_resolution) * vec2(size));
    return texelFetch(mask, clamp(texel, ivec2(0), size - 1), 0).r > 0.5;
}

void main() {
    int reach = int(ceil(min(width, 64.0))), nearest = 0;
    while (nearest <= reach && !inside_at(nearest) && !inside_at(-nearest))
        nearest++;
    gap = nearest <= reach ? nearest : 255;
}
