// The start of every effect's shader.

layout(location = 0) in vec2 uv;
layout(location = 0) out vec4 result;

uniform sampler2D source;

// The source at a distance from this pixel, in its own texels. Beyond its edge, the edge repeats.
vec4 source_at(vec2 offset) {
    return textureLod(source, uv + offset / vec2(textureSize(source, 0)), 0.0);
}

float luma(vec3 color) {
    return dot(color, vec3(0.2126, 0.7152, 0.0722));
}

// An effect that spreads light, or remembers it, must not spread one infinity or NaN over the picture.
vec3 finite_light(vec3 color) {
    return mix(clamp(color, 0.0, 65000.0), vec3(0.0), isnan(color));
}

vec3 to_srgb(vec3 light) {
    return mix(1.055 * pow(light, vec3(1.0 / 2.4)) - 0.055, 12.92 * light, lessThan(light, vec3(0.0031308)));
}

vec3 from_srgb(vec3 code) {
    return mix(pow((code + 0.055) / 1.055, vec3(2.4)), code / 12.92, lessThan(code, vec3(0.04045)));
}
