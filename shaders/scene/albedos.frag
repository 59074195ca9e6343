#version 450
// By the cosine to the viewer and the roughness, the share of even light that a lobe reflects: GGX's as a factor of f0
// and a term beside it, and then sheen's.
#include "brdf.glsl"

layout(location = 0) in vec2 uv;
layout(location = 0) out vec4 albedos;

uniform Counts { uint sample_count; };

void main() {
    vec3 v = vec3(sqrt(1.0 - uv.x * uv.x), 0, uv.x), sum = vec3(0);
    float alpha = alpha_of(uv.y);
    for (uint i = 0; i < sample_count; i++) {
        vec2 random = spread(i, sample_count);
        vec3 h = ggx_facet(random, alpha), l = reflect(-v, h);
        float vh = dot(v, h), edge = grazing(vh);
        if (l.z > 0.0) sum.xy += vec2(1.0 - edge, edge) * ggx_visibility(l.z, v.z, alpha) * 4.0 * l.z * vh / h.z;
        l = vec3(sqrt(1.0 - random.x * random.x) * vec2(cos(2.0 * PI * random.y), sin(2.0 * PI * random.y)), random.x);
        sum.z += 2.0 * PI * l.z * sheen(l.z, v.z, normalize(v + l).z, uv.y);
    }
    albedos = vec4(min(sum / float(sample_count), 1.0), 1);
}
