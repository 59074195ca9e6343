#version 450
// The environment as a surface that faces each direction reflects it. Each sample is read from the mip whose texels
// are as wide as the gap to the next sample (Krivanek and Colbert).
#include "brdf.glsl"
#include "cube_faces.glsl"

uniform samplerCube radiance;
uniform Lobe {
    float roughness;  // below 0 for a diffuse surface
    uint sample_count;
};

void main() {
    uvec3 at = gl_GlobalInvocationID;
    mat3 basis = basis_around(direction_at(vec2(at.xy) + 0.5, at.z));
    float size = float(textureSize(radiance, 0).x), texel = 4.0 * PI / (6.0 * size * size), alpha = alpha_of(roughness);
    vec4 sum = vec4(0);
    for (uint i = 0; i < sample_count; i++) {
        vec2 random = spread(i, sample_count);
        vec3 h = ggx_facet(random, alpha);
        vec3 l = roughness < 0.0 ? cosine_direction(random) : reflect(vec3(0, 0, -1), h);
        float density = roughness < 0.0 ? l.z / PI : ggx_distribution(vec3(0, 0, 1), h, alpha) / 4.0;
        float weight = roughness < 0.0 ? 1.0 : max(l.z, 0.0);
        float mip = 0.5 * log2(1.0 / (float(sample_count) * density * texel)) + 0.5;
        sum += weight * vec4(textureLod(radiance, basis * l, roughness == 0.0 ? 0.0 : mip).rgb, 1);
    }
    imageStore(faces, ivec3(at), sum / sum.a);
}
