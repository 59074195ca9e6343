// What the stages of the path tracer share: what a ray carries, and the triangle that it meets.
#pragma once
#extension GL_EXT_ray_tracing : require
#extension GL_EXT_scalar_block_layout : require
#define SAMPLE(map, uv) textureLod(map, uv, 0.0)  // a pixel's many paths do the filtering
#include "../materials.glsl"
#include "../objects.glsl"
#include "payload.glsl"

layout(std430) readonly buffer Places { Placed placed[]; };
layout(std430) readonly buffer Starts { uvec2 starts[]; };  // each object's first index and first vertex
layout(std430) readonly buffer Indices { uint indices[]; };
layout(std430) readonly buffer Texcoords { vec4 texcoords[]; };
layout(std430) readonly buffer Colors { vec4 colors[]; };

uvec3 corners_of(uint object, uint triangle) {
    uint at = starts[object].x + 3 * triangle;
    return starts[object].y + uvec3(indices[at], indices[at + 1], indices[at + 2]);
}

vec3 weights_of(vec2 barycentrics) {
    return vec3(1.0 - barycentrics.x - barycentrics.y, barycentrics);
}

#define BETWEEN(values, corners, weights) \
    (values[corners.x] * weights.x + values[corners.y] * weights.y + values[corners.z] * weights.z)

bool has_volume(Material m) {
    return m.transmission > 0.0 && m.thickness > 0.0 && m.unlit == 0;
}

// O'Neill's permuted congruential generator.
uint scrambled(uint x) {
    x = x * 747796405u + 2891336453u;
    x = (x >> (x >> 28) + 4 ^ x) * 277803737u;
    return x >> 22 ^ x;
}

// From 0 up to, but never, 1.
float fraction_of(uint bits) {
    return float(bits >> 8) / 16777216.0;
}
