// What both lighting passes need: the G-buffer read back as a surface, and how it reflects light.

layout(location = 0) in vec2 uv;
layout(location = 0) out vec4 result;

uniform sampler2D albedo, normals, finish, depth;
uniform Scene {
    mat4 view, projection, sun_matrix, core_matrix;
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

// From 0 to 1, unlike its neighbours and unlike the last frame: TAA averages it away.
float dither() {
    return fract(dot(floor(gl_FragCoord.xy), vec2(0.7548777, 0.5698403)) + 0.618034 * grain);
}

// Whether a light sees a point. What its shadow map does not cover is lit.
float lit(sampler2DShadow map, mat4 matrix, vec3 position) {
    vec4 seen = matrix * vec4(position, 1);
    seen /= max(seen.w, 1e-3);
    return textureLod(map, vec3(0.5 + vec2(0.5, -0.5) * seen.xy, clamp(seen.z, 0.0, 0.999)), 0.0);
}

float softly_lit(sampler2DShadow map, mat4 matrix, Surface s, vec3 to_light, float blur) {
    vec3 side = normalize(cross(to_light, vec3(0.01, 1, 0))), up = cross(side, to_light);
    float sum = 0.0;
    for (int i = 0; i < 4; i++) {
        float angle = 2.0 * PI * (i + dither()) / 4.0;
        sum += lit(map, matrix, s.position + blur * (1.3 * s.normal + side * cos(angle) + up * sin(angle)));
    }
    return sum / 4.0;
}

// Every surface becomes a mirror at a grazing angle.
vec3 fresnel(vec3 head_on, vec3 grazing, float cosine) {
    return mix(head_on, grazing, pow(clamp(1.0 - cosine, 0.0, 1.0), 5.0));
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
