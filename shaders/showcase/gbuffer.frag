#version 450
// Records what each pixel is made of. No light is computed here.

layout(location = 0) in vec3 world;
layout(location = 1) in vec3 world_normal;
layout(location = 2) in vec4 clip_now;
layout(location = 3) in vec4 clip_before;
layout(location = 4) flat in int object;

layout(location = 0) out vec4 albedo;
layout(location = 1) out vec4 normals;
layout(location = 2) out vec4 finish;
layout(location = 3) out vec2 motion;

struct Material {
    vec3 color;
    float roughness, metal, glow, veins, kind;
};

readonly buffer Materials { Material materials[]; };
uniform sampler2D noise;
uniform Clock { float time; };

// The slope of two layers of waves that drift against each other. Far away, the mips flatten them.
vec2 ripples() {
    vec2 slope = vec2(0), at = world.xz * vec2(0.022, 0.05), step = vec2(1.0 / 128.0, 0);
    for (int layer = 1; layer <= 2; layer++) {
        vec2 uv = at * layer + time * vec2(0.003, 0.012 - 0.008 * layer);
        slope += vec2(texture(noise, uv + step).r, texture(noise, uv + step.yx).r) - texture(noise, uv).r;
    }
    return 0.018 * slope;
}

void main() {
    Material material = materials[object];
    float cloud = texture(noise, 0.09 * (world.xz + world.y * vec2(0.7, -0.9))).r;
    float vein = exp(-7.0 * abs(sin(0.9 * cloud + world.x + 0.6 * world.z)));
    vec2 slope = ripples();
    vec3 normal = normalize(material.kind == 1.0 ? vec3(slope.x, 1, slope.y) : world_normal);

    albedo = vec4(material.color * (1.0 - material.veins * (0.07 * cloud + 0.35 * vein)), 1);
    normals = vec4(0.5 + 0.5 * normal, 1);
    finish = vec4(material.roughness, material.metal, material.glow, material.kind / 2.0);
    motion = (clip_now.xy / clip_now.w - clip_before.xy / clip_before.w) * vec2(0.5, -0.5);
}
