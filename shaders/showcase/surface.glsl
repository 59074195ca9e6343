// What both lighting passes need: the G-buffer read back as a surface, and the colour of the air.

layout(location = 0) in vec2 uv;
layout(location = 0) out vec4 result;

uniform sampler2D albedo, normals, finish, depth;
uniform Scene {
    mat4 view, projection, to_shadow;
    vec3 to_sun, core;
    float time;
    int grain;
    bool pbr;
};

const float PI = 3.14159265;
const int WATER = 1, SKY = 2;

struct Surface {
    vec3 eye, position, normal, to_eye;
    vec3 color, diffuse, specular;
    float roughness, glow;
    int kind;
};

Surface read_surface() {
    ivec2 texel = ivec2(gl_FragCoord.xy);
    vec4 made_of = texelFetch(finish, texel, 0);
    float metal = pbr ? made_of.y : 0.0;
    float ahead = projection[3].z / (texelFetch(depth, texel, 0).r + projection[2].z);
    vec2 slope = (vec2(2, -2) * (uv - 0.5) + projection[2].xy) / vec2(projection[0].x, projection[1].y);

    Surface s;
    s.eye = -view[3].xyz * mat3(view);
    s.position = s.eye + ahead * vec3(slope, -1) * mat3(view);
    s.to_eye = normalize(s.eye - s.position);
    s.normal = normalize(2.0 * texelFetch(normals, texel, 0).xyz - 1.0);
    s.color = texelFetch(albedo, texel, 0).rgb;
    s.diffuse = s.color * (1.0 - metal);
    s.specular = mix(vec3(0.04), s.color, metal);
    s.roughness = made_of.x;
    s.glow = made_of.z;
    s.kind = int(round(2.0 * made_of.w));
    return s;
}

// Every surface becomes a mirror at a grazing angle.
vec3 fresnel(vec3 head_on, vec3 grazing, float cosine) {
    return mix(head_on, grazing, pow(clamp(1.0 - cosine, 0.0, 1.0), 5.0));
}

// The clear evening sky, as a surface of some roughness reflects it: the rougher, the wider each band of colour.
vec3 air(vec3 direction, float blur) {
    float up = abs(direction.y), sunward = 0.5 + 0.5 * dot(direction, to_sun), wide = 1.0 + 2.5 * blur;
    vec3 horizon = mix(vec3(0.36, 0.24, 0.36), vec3(1.6, 0.46, 0.09), pow(sunward, 5.0 / wide) / sqrt(wide));
    vec3 high = mix(vec3(0.008, 0.04, 0.15), vec3(0.04, 0.19, 0.36), exp(-2.0 * up) * sunward + 0.6 * blur);
    vec3 halo = vec3(1.5, 0.62, 0.14) * pow(sunward, 170.0 / (wide * wide)) / (wide * wide);
    return mix(high, horizon, exp(-9.0 * up / wide) / sqrt(wide)) + halo;
}
