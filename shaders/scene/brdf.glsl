// How a surface scatters light: appendix B of the glTF specification, with its extensions' layers.
#pragma once
#include "numbers.glsl"

// A material at one point.
struct Surface {
    vec3 color;
    float alpha;
    vec3 normal;
    float metallic, roughness, occlusion;
    vec3 emissive;
    vec3 f0;  // of the part that is no metal, before `specular` weakens it
    float specular, ior;
    float clearcoat, clearcoat_roughness;
    vec3 clearcoat_normal;
    vec3 sheen_color;
    float sheen_roughness;
    float transmission, thickness;
    vec3 absorption;  // for each unit of length inside
};

// Below this, a punctual light's highlight would be an infinitely bright point.
const float LEAST_ROUGHNESS = 0.03;

float alpha_of(float roughness) {
    roughness = max(roughness, LEAST_ROUGHNESS);
    return roughness * roughness;
}

float grazing(float cosine) {
    float x = clamp(1.0 - cosine, 0.0, 1.0);
    return x * x * x * x * x;
}

vec3 fresnel(vec3 f0, float cosine) {
    return mix(f0, vec3(1), grazing(cosine));
}

// The cross product keeps the sine precise at the middle of a narrow highlight.
float ggx_distribution(vec3 n, vec3 h, float alpha) {
    vec3 sine = cross(n, h);
    float cosine = dot(n, h), k = alpha / (dot(sine, sine) + cosine * cosine * alpha * alpha);
    return k * k / PI;
}

// Smith's height-correlated term, over 4 nl nv.
float ggx_visibility(float nl, float nv, float alpha) {
    float a2 = alpha * alpha;
    return 0.5 / max(nl * sqrt(a2 + (1.0 - a2) * nv * nv) + nv * sqrt(a2 + (1.0 - a2) * nl * nl), 1e-9);
}

float ggx(vec3 n, vec3 v, vec3 l, float alpha) {
    return ggx_distribution(n, unit(v + l, n), alpha) * ggx_visibility(abs(dot(n, l)), abs(dot(n, v)), alpha);
}

// A microfacet's normal around z, drawn with the density of its distribution times its cosine.
vec3 ggx_facet(vec2 random, float alpha) {
    float tangent2 = alpha * alpha * random.x / (1.0 - random.x), angle = 2.0 * PI * random.y;
    return vec3(sqrt(tangent2) * vec2(cos(angle), sin(angle)), 1) * inversesqrt(1.0 + tangent2);
}

vec3 cosine_direction(vec2 random) {
    float angle = 2.0 * PI * random.y;
    return vec3(sqrt(random.x) * vec2(cos(angle), sin(angle)), sqrt(1.0 - random.x));
}

// Estevez and Kulla's distribution of fibres, with Ashikhmin's visibility.
float sheen(float nl, float nv, float nh, float roughness) {
    float power = 1.0 / alpha_of(max(roughness, 0.07));
    float distribution = (2.0 + power) * pow(max(1.0 - nh * nh, 1e-9), 0.5 * power) / (2.0 * PI);
    return distribution / max(4.0 * (nl + nv - nl * nv), 1e-4);
}

float clearcoat_share(Surface s, vec3 v) {
    return s.clearcoat * mix(0.04, 1.0, grazing(abs(dot(s.clearcoat_normal, v))));
}

// The radiance towards `v` for light of 1 lux from `l`: the BSDF times the cosine. `sheen_albedo` is the share that
// white sheen reflects towards `v`, and `through` what the volume leaves of transmitted light.
vec3 scattered(Surface s, vec3 v, vec3 l, float sheen_albedo, vec3 through) {
    vec3 n = s.normal, light = vec3(0);
    float nl = dot(n, l), alpha = alpha_of(s.roughness);
    if (nl > 0.0) {
        vec3 h = unit(v + l, n), reflected = s.specular * fresnel(s.f0, dot(v, h));
        float glossy = ggx(n, v, l, alpha);
        vec3 dielectric = (1.0 - largest(reflected)) * (1.0 - s.transmission) * s.color / PI + reflected * glossy;
        light = mix(dielectric, fresnel(s.color, dot(v, h)) * glossy, s.metallic);
        if (largest(s.sheen_color) > 0.0) {
            light *= 1.0 - largest(s.sheen_color) * sheen_albedo;
            light += s.sheen_color * sheen(nl, abs(dot(n, v)), dot(n, h), s.sheen_roughness);
        }
        light *= nl;
    } else if (s.transmission > 0.0) {
        vec3 mirrored = l - 2.0 * nl * n;
        float passing = 1.0 - largest(s.specular * fresnel(s.f0, dot(v, unit(v + mirrored, n))));
        float blur = max(alpha * clamp(2.0 * s.ior - 2.0, 0.0, 1.0), alpha_of(0.0));
        light = (1.0 - s.metallic) * s.transmission * passing * ggx(n, v, mirrored, blur) * -nl * s.color * through;
    }
    if (s.clearcoat > 0.0) {
        vec3 coat = s.clearcoat_normal;
        float glossy = ggx(coat, v, l, alpha_of(s.clearcoat_roughness)) * max(dot(coat, l), 0.0);
        light = mix(light, vec3(glossy), clearcoat_share(s, v));
    }
    return light;
}

vec3 emitted(Surface s, vec3 v) {
    return s.emissive * (1.0 - clearcoat_share(s, v));
}
