#include "common.glsl"

uniform sampler2D depth;
uniform Options {
    mat4 projection;
    float radius;
    float strength;
    bool rg_top_down;  // false in OpenGL's space
};

bool on_screen(ivec2 texel) {
    return texel == clamp(texel, ivec2(0), textureSize(depth, 0) - 1);
}

// The point in view space that a texel shows, for a perspective or a parallel projection.
vec3 position_at(ivec2 texel) {
    ivec2 size = textureSize(depth, 0);
    float stored = texelFetch(depth, clamp(texel, ivec2(0), size - 1), 0).r;
    vec2 ndc = (2.0 * (vec2(texel) + 0.5) / vec2(size) - 1.0) * vec2(1, rg_top_down ? -1 : 1);
    stored = rg_top_down ? stored : 2.0 * stored - 1.0;
    float z = (projection[3].z - stored * projection[3].w) / (stored * projection[2].w - projection[2].z);
    z = clamp(z, -1e9, 1e9);  // the far plane may be at infinity
    float w = projection[2].w * z + projection[3].w;
    return vec3((ndc * w - projection[2].xy * z - projection[3].xy) / vec2(projection[0].x, projection[1].y), z);
}

// Along the surface: to the nearer of two neighbours, since the other may lie beyond an edge.
vec3 tangent_at(ivec2 texel, vec3 here, ivec2 axis) {
    vec3 ahead = position_at(texel + axis) - here, back = here - position_at(texel - axis);
    return on_screen(texel + axis) && (abs(ahead.z) < abs(back.z) || !on_screen(texel - axis)) ? ahead : back;
}

vec3 normal_at(ivec2 texel, vec3 here) {
    vec3 normal = normalize(cross(tangent_at(texel, here, ivec2(1, 0)), tangent_at(texel, here, ivec2(0, 1))));
    vec3 eye = projection[2].w == 0.0 ? vec3(0, 0, -projection[2].z) : -here;
    return dot(normal, eye) < 0.0 ? -normal : normal;
}
