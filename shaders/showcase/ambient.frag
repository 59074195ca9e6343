#version 450
// The soft light, of the sky and of the core. SSAO darkens this image, and so leaves the sun alone.
#include "sky.glsl"

uniform sampler2DShadow core_shadows;

const vec3 CORE_LIGHT = vec3(19.0, 9.0, 3.0);
const vec3 CLOUD_LIGHT = vec3(0.075, 0.03, 0.01), GROUND_LIGHT = vec3(0.1, 0.055, 0.035);

vec3 surroundings(vec3 direction, float blur) {
    vec3 above = mix(sky(direction), air(direction, blur) + CLOUD_LIGHT, smoothstep(0.0, 0.25, blur));
    return mix(0.25 * above + GROUND_LIGHT, 1.15 * above, smoothstep(-0.05 - blur, blur, direction.y));
}

void main() {
    Surface s = read_surface();
    vec3 to_core = core - s.position;
    float away = length(to_core);
    vec3 light = s.diffuse * surroundings(s.normal, 1.0);
    float seen = softly_lit(core_shadows, core_matrix, s, to_core / away, 0.05);
    light += seen * CORE_LIGHT * reflected(s, to_core / away, 0.2 / away) / (away * away);
    if (pbr && s.kind == 0) {
        vec3 mirrored = fresnel(s.specular, max(s.specular, 1.0 - s.roughness), dot(s.normal, s.to_eye));
        light += mirrored * surroundings(reflect(-s.to_eye, s.normal), s.roughness);
    }
    result = vec4(light, 1);
}
