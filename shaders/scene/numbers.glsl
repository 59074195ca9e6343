#pragma once

const float PI = 3.14159265359;

float largest(vec3 v) {
    return max(v.x, max(v.y, v.z));
}

// Of length 1, however short or long it was.
vec3 unit(vec3 v, vec3 otherwise) {
    float size = largest(abs(v));
    return size > 1e-36 ? normalize(v / size) : otherwise;
}

// What a half float can hold. One infinity or NaN would spread through every filter that follows.
vec3 storable(vec3 light) {
    return mix(clamp(light, 0.0, 65000.0), vec3(0), isnan(light));
}

// It turns normals as the inverse transpose does, up to a positive factor, and exists where a scale is 0.
mat3 normal_matrix(mat3 m) {
    mat3 cofactors = mat3(cross(m[1], m[2]), cross(m[2], m[0]), cross(m[0], m[1]));
    return dot(m[0], cofactors[0]) < 0.0 ? -cofactors : cofactors;
}

// Three axes, the last of which is `n`.
mat3 basis_around(vec3 n) {
    vec3 t = normalize(cross(abs(n.y) < 0.9 ? vec3(0, 1, 0) : vec3(1, 0, 0), n));
    return mat3(t, cross(n, t), n);
}

// Point `i` of `count` that cover the unit square evenly.
vec2 spread(uint i, uint count) {
    return vec2((float(i) + 0.5) / float(count), float(bitfieldReverse(i)) / 4294967296.0);
}
