#version 450
// The light of the sky alone. It has an image of its own because SSAO must darken it, and not the sun.
#include "surface.glsl"

// Below the horizon is pale stone nearby, lit by the core.
vec3 surroundings(vec3 direction, float blur) {
    float ground = smoothstep(0.02 + blur, -0.1 - blur, direction.y);
    return mix(1.25 * air(direction, blur), vec3(0.17, 0.1, 0.07), ground);
}

void main() {
    Surface s = read_surface();
    vec3 light = s.diffuse * surroundings(s.normal, 1.0);
    if (pbr && s.kind == 0) {
        vec3 mirrored = fresnel(s.specular, max(s.specular, 1.0 - s.roughness), dot(s.normal, s.to_eye));
        light += mirrored * surroundings(reflect(-s.to_eye, s.normal), s.roughness);
    }
    result = vec4(light, 1);
}
