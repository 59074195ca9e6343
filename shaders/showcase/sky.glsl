// An evening sky, made from gradients and one noise texture.
#include "surface.glsl"

uniform sampler2D noise;

// The clear evening sky, as a surface of some roughness reflects it: the rougher, the wider each band of colour.
vec3 air(vec3 direction, float blur) {
    float up = abs(direction.y), sunward = 0.5 + 0.5 * dot(direction, to_sun), wide = 1.0 + 2.5 * blur;
    vec3 horizon = mix(vec3(0.36, 0.24, 0.36), vec3(1.6, 0.46, 0.09), pow(sunward, 5.0 / wide) / sqrt(wide));
    vec3 high = mix(vec3(0.008, 0.04, 0.15), vec3(0.04, 0.19, 0.36), exp(-2.0 * up) * sunward + 0.6 * blur);
    vec3 halo = vec3(1.5, 0.62, 0.14) * pow(sunward, 170.0 / (wide * wide)) / (wide * wide);
    return mix(high, horizon, exp(-9.0 * up / wide) / sqrt(wide)) + halo;
}

// With clouds and mountains. Below the horizon is their mirror image.
vec3 sky(vec3 ray) {
    float up = abs(ray.y), sunward = 0.5 + 0.5 * dot(ray, to_sun);
    vec3 color = air(ray, 0.0);

    // A cloud is bright on the side where it thins out towards the sun.
    vec2 at = ray.xz / (up + 0.12) * vec2(0.07, 0.13) + vec2(0.3 + 0.001 * time, 0.1);
    float density = textureLod(noise, at, 0.0).r, thinning = density - textureLod(noise, at + 0.012 * to_sun.xz, 1.0).r;
    vec3 bright = mix(vec3(0.75, 0.3, 0.27), vec3(2.2, 0.9, 0.3), pow(sunward, 12.0));
    vec3 cloud = mix(0.55 * color + vec3(0.05, 0.03, 0.05), bright, smoothstep(-0.3, 1.1, thinning));
    color = mix(color, cloud, 0.85 * smoothstep(-0.3, 1.1, density) * smoothstep(0.03, 0.16, up));

    for (int ridge = 0; ridge < 3; ridge++) {
        float rough = textureLod(noise, vec2(atan(ray.x, ray.z) / PI, 0.27 * ridge + 0.1), 0.5).r;
        float crest = (0.062 - 0.021 * ridge) * (1.0 + 0.36 * rough);
        vec3 rock = mix(vec3(0.03, 0.035, 0.08), air(ray, 0.1), (0.34 - 0.14 * ridge) * (1.3 - 0.5 * up / crest));
        color = up < crest ? rock : color;
    }
    return color;
}
