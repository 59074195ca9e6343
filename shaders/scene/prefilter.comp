#version 450
// The environment as a surface that faces each direction reflects it.
#include "brdf.glsl"
#include "cube_faces.glsl"

uniform samplerCube radiance;
uniform Lobe {
    float roughness;    // below 0 for a diffuse surface
    uint sample_count;  // for a narrow lobe, or else 0
    uint summed_side;   // for a wide one
};

// Each sample is read from the mip whose texels are as wide as the gap to the next (Krivanek and Colbert).
vec4 sampled(vec3 n, float side) {
    mat3 basis = basis_around(n);
    float texel = 4.0 * PI / (6.0 * side * side), alpha = alpha_of(roughness);
    vec4 sum = vec4(0);
    for (uint i = 0; i < sample_count; i++) {
        vec3 h = ggx_facet(spread(i, sample_count), alpha), l = reflect(vec3(0, 0, -1), h);
        float density = ggx_distribution(vec3(0, 0, 1), h, alpha) / 4.0;
        float mip = 0.5 * log2(1.0 / (float(sample_count) * density * texel)) + 0.5;
        sum += max(l.z, 0.0) * vec4(textureLod(radiance, basis * l, mip).rgb, 1);
    }
    return sum;
}

// Every texel of a small mip. Samples would leave a sun's light mottled.
vec4 summed(vec3 n, float side) {
    float mip = log2(side / float(summed_side));
    vec4 sum = vec4(0);
    for (uint i = 0; i < 6 * summed_side * summed_side; i++) {
        uint row = i / summed_side;
        vec3 point = on_cube((vec2(i % summed_side, row % summed_side) + 0.5) / float(summed_side), row / summed_side);
        float nearness = inversesqrt(dot(point, point));
        vec3 l = point * nearness;
        float weight = dot(n, l) * nearness * nearness * nearness;
        if (weight <= 0.0) continue;
        if (roughness >= 0.0) weight *= ggx_distribution(n, normalize(n + l), alpha_of(roughness));
        sum += weight * vec4(textureLod(radiance, l, mip).rgb, 1);
    }
    return sum;
}

void main() {
    uvec3 at = gl_GlobalInvocationID;
    vec3 n = direction_at(vec2(at.xy) + 0.5, at.z);
    float side = float(textureSize(radiance, 0).x);
    vec4 sum = roughness == 0.0 ? textureLod(radiance, n, 0.0) : sample_count > 0 ? sampled(n, side) : summed(n, side);
    imageStore(faces, ivec3(at), vec4(storable(HEADROOM * sum.rgb / sum.a), 1));
}
