#version 450
// Adds the sun, the lake's reflection, the sky and the haze to the ambient light.
#include "sky.glsl"

uniform sampler2D ambient, reflection;
uniform sampler2DShadow sun_shadows;

const vec3 SUNLIGHT = vec3(17.0, 7.5, 2.6);

// Sunlight that the air scatters towards the eye, wherever the shadow map says that the sun reaches it.
vec3 haze(Surface s) {
    float way = min(distance(s.eye, s.position), 24.0), sunlit = 0.0;
    for (int i = 0; i < 10; i++)
        sunlit += lit(sun_shadows, sun_matrix, s.eye - s.to_eye * way * (i + dither()) / 10.0) / 10.0;
    float forward = pow(0.5 - 0.5 * dot(s.to_eye, to_sun), 40.0);
    return SUNLIGHT * sunlit * way * (0.000005 + 0.0005 * forward);
}

void main() {
    Surface s = read_surface();
    vec3 light = texture(ambient, uv).rgb;
    light += SUNLIGHT * reflected(s, to_sun, 0.02) * softly_lit(sun_shadows, sun_matrix, s, to_sun, 0.02);
    if (s.glow > 0.0)
        light = 40.0 * s.glow * s.color * (0.14 + pow(abs(dot(s.normal, s.to_eye)), 3.0));
    if (s.kind == WATER && pbr) {
        vec2 bent = uv + s.normal.xz * vec2(0.3, 0.9) * min(4.0 * s.to_eye.y, 1.0);
        light += textureLod(reflection, bent, 0.0).rgb * fresnel(vec3(0.13, 0.18, 0.22), vec3(1), s.to_eye.y);
    }
    if (s.kind == SKY)
        light = sky(-s.to_eye) + 3.0 * SUNLIGHT * smoothstep(0.99984, 0.99995, -dot(s.to_eye, to_sun));
    result = vec4(light + haze(s), 1);
}
