#version 450
// Adds the sun, the glowing core, the lake's reflection, the sky and the haze to the ambient light.
#include "surface.glsl"

uniform sampler2D ambient, reflection, noise;
uniform sampler2DShadow shadow_map;

const vec3 SUNLIGHT = vec3(13.0, 6.0, 2.2), CORE_LIGHT = vec3(24.0, 11.0, 3.4);

// From 0 to 1, unlike its neighbours and unlike the last frame: TAA averages it away.
float dither() {
    return fract(dot(floor(gl_FragCoord.xy), vec2(0.7548777, 0.5698403)) + 0.618034 * grain);
}

float sun_at(vec3 position) {
    vec3 seen = (to_shadow * vec4(position, 1)).xyz;
    return textureLod(shadow_map, vec3(0.5 + vec2(0.5, -0.5) * seen.xy, min(seen.z, 0.999)), 0.0);
}

float soft_sun(Surface s) {
    vec3 side = normalize(cross(to_sun, vec3(0, 1, 0))), up = cross(side, to_sun);
    float sum = 0.0;
    for (int i = 0; i < 4; i++) {
        float angle = 2.0 * PI * (i + dither()) / 4.0;
        sum += sun_at(s.position + 0.03 * s.normal + 0.016 * (side * cos(angle) + up * sin(angle)));
    }
    return sum / 4.0;
}

// The share of a light that reaches the eye: Lambert's diffuse, and microfacets with the GGX distribution.
vec3 reflected(Surface s, vec3 to_light, float light_size) {
    vec3 halfway = normalize(to_light + s.to_eye);
    float nl = max(dot(s.normal, to_light), 0.0), nv = abs(dot(s.normal, s.to_eye)), nh = dot(s.normal, halfway);
    float a = s.roughness * s.roughness + light_size / 2.0, peak = nh * nh * (a * a - 1.0) + 1.0;
    float facets = a * a / (PI * peak * peak), visible = 0.5 / (mix(2.0 * nl * nv, nl + nv, a) + 1e-4);
    vec3 mirrored = pbr ? fresnel(s.specular, vec3(1), dot(halfway, s.to_eye)) : vec3(0);
    return nl * mix(s.diffuse / PI, vec3(s.kind == WATER ? 0.0 : facets * visible), mirrored);
}

vec3 sky(vec3 ray) {
    float up = abs(ray.y), sunward = 0.5 + 0.5 * dot(ray, to_sun);
    vec3 color = air(ray, 0.0) + 5.0 * SUNLIGHT * smoothstep(0.99982, 0.9999, dot(ray, to_sun));

    // A cloud is bright on the side where it thins out towards the sun.
    vec2 at = ray.xz / (up + 0.12) * vec2(0.07, 0.13) + vec2(0.3 + 0.001 * time, 0.1);
    float density = textureLod(noise, at, 0.0).r, lit = density - textureLod(noise, at + 0.012 * to_sun.xz, 1.0).r;
    vec3 bright = mix(vec3(0.75, 0.3, 0.27), vec3(2.2, 0.9, 0.3), pow(sunward, 12.0));
    vec3 cloud = mix(0.55 * color + vec3(0.05, 0.03, 0.05), bright, smoothstep(-0.3, 1.1, lit));
    color = mix(color, cloud, 0.85 * smoothstep(-0.3, 1.1, density) * smoothstep(0.03, 0.16, up));

    for (int ridge = 0; ridge < 3; ridge++) {
        float rough = textureLod(noise, vec2(atan(ray.x, ray.z) / PI, 0.27 * ridge + 0.1), 0.5).r;
        float crest = (0.062 - 0.021 * ridge) * (1.0 + 0.36 * rough);
        vec3 rock = mix(vec3(0.03, 0.035, 0.08), air(ray, 0.1), (0.34 - 0.14 * ridge) * (1.3 - 0.5 * up / crest));
        color = up < crest ? rock : color;
    }
    return color;
}

// Sunlight that the air scatters towards the eye, wherever the shadow map says that the sun reaches it.
vec3 haze(Surface s) {
    float way = min(distance(s.eye, s.position), 24.0), sunlit = 0.0;
    for (int i = 0; i < 10; i++)
        sunlit += sun_at(s.eye - s.to_eye * way * (i + dither()) / 10.0) / 10.0;
    float forward = pow(0.5 - 0.5 * dot(s.to_eye, to_sun), 40.0);
    return SUNLIGHT * sunlit * way * (0.00001 + 0.0009 * forward);
}

void main() {
    Surface s = read_surface();
    vec3 to_core = core - s.position, light = texture(ambient, uv).rgb;
    float squared = dot(to_core, to_core);
    light += SUNLIGHT * reflected(s, to_sun, 0.02) * soft_sun(s);
    light += CORE_LIGHT * reflected(s, normalize(to_core), 0.33 / sqrt(squared)) / squared;

    if (s.glow > 0.0)
        light = 40.0 * s.glow * s.color * (0.25 + pow(abs(dot(s.normal, s.to_eye)), 2.0));
    if (s.kind == WATER && pbr) {
        vec2 bent = uv + s.normal.xz * vec2(0.3, 0.9) * min(4.0 * s.to_eye.y, 1.0);
        light += textureLod(reflection, bent, 0.0).rgb * fresnel(vec3(0.13, 0.18, 0.22), vec3(1), s.to_eye.y);
    }
    if (s.kind == SKY)
        light = sky(-s.to_eye);
    result = vec4(light + haze(s), 1);
}
