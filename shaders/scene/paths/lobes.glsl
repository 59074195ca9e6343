// Draws the directions in which a surface scatters light, and says how likely they are.
#pragma once
#include "../brdf.glsl"

// A facet as likely as it is visible from `v`, by Dupuy and Benyoub's spherical caps.
vec3 visible_facet(vec3 n, vec3 v, float alpha, vec2 random) {
    mat3 basis = basis_around(n);
    vec3 stretch = vec3(alpha, alpha, 1), eye = normalize(v * basis * stretch);
    float z = (1.0 - random.x) * (1.0 + eye.z) - eye.z, angle = 2.0 * PI * random.y;
    vec3 on_cap = vec3(sqrt(max(1.0 - z * z, 0.0)) * vec2(cos(angle), sin(angle)), z);
    return basis * unit((on_cap + eye) * stretch, vec3(0, 0, 1));
}

// Of `v` mirrored in such a facet.
float mirrored_density(vec3 n, vec3 v, vec3 l, float alpha) {
    float nv = dot(n, v), a2 = alpha * alpha;
    vec3 h = unit(v + l, n);
    return dot(n, h) > 0.0 ? ggx_distribution(n, h, alpha) / (2.0 * (nv + sqrt(a2 + (1.0 - a2) * nv * nv))) : 0.0;
}

// The chances of the matt, glossy, clearcoat and transmitted lobes, roughly as they carry light.
vec4 lobe_chances(Surface s, vec3 v) {
    float nv = dot(s.normal, v), coat = clearcoat_share(s, v), color = largest(s.color);
    float reflected = s.specular * max(largest(fresnel(s.f0, nv)), 0.1), body = (1.0 - s.metallic) * color;
    body *= max(1.0 - reflected, 0.1);
    float glossy = mix(reflected, max(largest(fresnel(s.color, nv)), 0.1), s.metallic);
    vec4 shares = (1.0 - coat) * vec4(body * (1.0 - s.transmission), glossy, 0, body * s.transmission);
    shares += vec4(0.5 * largest(s.sheen_color), 0, coat, 0);
    return shares / max(dot(shares, vec4(1)), 1e-20);
}

float reflection_density(Surface s, vec4 chances, vec3 v, vec3 l) {
    float density = chances.x * max(dot(s.normal, l), 0.0) / PI;
    density += chances.y * mirrored_density(s.normal, v, l, alpha_of(s.roughness));
    if (chances.z > 0.0) {
        density += chances.z * mirrored_density(s.clearcoat_normal, v, l, alpha_of(s.clearcoat_roughness));
    }
    return density;
}

// `lobe` is below the sum of the first three chances.
vec3 reflection(Surface s, vec4 chances, vec3 v, float lobe, vec2 random) {
    if (lobe < chances.x) return basis_around(s.normal) * cosine_direction(random);
    bool coat = chances.z > 0.0 && lobe >= chances.x + chances.y;
    float alpha = alpha_of(coat ? s.clearcoat_roughness : s.roughness);
    return reflect(-v, visible_facet(coat ? s.clearcoat_normal : s.normal, v, alpha, random));
}

// Into a volume, or through a thin wall. `share` is the light that gets there.
vec3 transmission(Surface s, vec3 v, bool volume, float sheen_albedo, vec2 random, out vec3 share) {
    float alpha = alpha_of(s.roughness);
    if (!volume) alpha = max(alpha * clamp(2.0 * s.ior - 2.0, 0.0, 1.0), alpha_of(0.0));
    vec3 h = visible_facet(s.normal, v, alpha, random);
    share = s.color * (1.0 - s.metallic) * s.transmission * (1.0 - largest(s.specular * fresnel(s.f0, dot(v, h))));
    share *= (1.0 - clearcoat_share(s, v)) * (1.0 - largest(s.sheen_color) * sheen_albedo);
    return volume ? refract(-v, h, 1.0 / s.ior) : reflect(reflect(-v, h), s.normal);
}

// From inside a volume, a path either leaves or is reflected, and loses nothing.
vec3 from_inside(Surface s, vec3 v, float lobe, vec2 random, out bool leaves) {
    vec3 h = visible_facet(s.normal, v, alpha_of(s.roughness), random), outwards = refract(-v, h, s.ior);
    leaves = outwards != vec3(0) && lobe >= largest(s.specular * fresnel(s.f0, -dot(outwards, h)));
    return leaves ? outwards : reflect(-v, h);
}
