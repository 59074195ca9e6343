// Light from the baked environment, by the split-sum method.
#pragma once
#include "brdf.glsl"
#include "frame.glsl"

uniform samplerCube glossy;
uniform samplerCube diffuse;
uniform sampler2D albedos;
uniform Baked { float roughest_mip; };

vec3 albedos_at(float cosine, float roughness) {
    return textureLod(albedos, vec2(abs(cosine), roughness), 0.0).xyz;
}

vec3 glossy_light(vec3 direction, float roughness) {
    float mip = roughest_mip * roughness * (2.0 - roughness);
    return frame.environment_intensity * textureLod(glossy, to_environment(direction), mip).rgb;
}

// A rough lobe leans from the mirror direction towards the normal.
vec3 reflected_light(vec3 n, vec3 v, float roughness) {
    float alpha = roughness * roughness;
    return glossy_light(mix(reflect(-v, n), n, alpha * alpha), roughness);
}

// With the light that bounces between facets more than once (Fdez-Aguera), so that white reflects everything.
vec3 glossy_albedo(vec3 f0, vec2 terms) {
    vec3 once = f0 * terms.x + terms.y, mean = f0 + (1.0 - f0) / 21.0;
    return once / (1.0 - mean * max(1.0 - terms.x - terms.y, 0.0));
}

// `behind` is the light that a transmissive surface lets through.
vec3 ambient_light(Surface s, vec3 v, float sheen_albedo, vec3 behind) {
    vec3 n = s.normal, mirrored = s.occlusion * reflected_light(n, v, s.roughness);
    vec3 even = s.occlusion * frame.environment_intensity * textureLod(diffuse, to_environment(n), 0.0).rgb;
    vec2 terms = albedos_at(dot(n, v), s.roughness).xy;
    vec3 reflected = s.specular * glossy_albedo(s.f0, terms);
    vec3 dielectric = (1.0 - largest(reflected)) * s.color * mix(even, behind, s.transmission) + reflected * mirrored;
    vec3 light = mix(dielectric, glossy_albedo(min(s.color, 1.0), terms) * mirrored, s.metallic);
    if (largest(s.sheen_color) > 0.0) {
        light += sheen_albedo * (s.sheen_color * even - largest(s.sheen_color) * light);
    }
    if (s.clearcoat > 0.0) {
        vec3 coat = s.occlusion * reflected_light(s.clearcoat_normal, v, s.clearcoat_roughness);
        light = mix(light, coat, clearcoat_share(s, v));
    }
    return light;
}
