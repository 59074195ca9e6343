// From a material and a point of a mesh to a `Surface`. A stage without derivatives defines SAMPLE first.
#pragma once
#extension GL_EXT_nonuniform_qualifier : require
#include "brdf.glsl"

#ifndef SAMPLE
#define SAMPLE(map, uv) texture(map, uv)
#endif

// What no material of the scene uses is not compiled.
layout(constant_id = 0) const uint USED_MAPS = 0x3fff;  // a bit for each
layout(constant_id = 1) const bool LAYERED = true;      // clearcoat, sheen and transmission
layout(constant_id = 10) const uint PAGE = 0;           // the most textures that a draw binds, or 0 for a table

const uint COLOR_MAP = 0, METALLIC_ROUGHNESS_MAP = 1, NORMAL_MAP = 2, OCCLUSION_MAP = 3, EMISSIVE_MAP = 4,
           SPECULAR_MAP = 5, SPECULAR_COLOR_MAP = 6, CLEARCOAT_MAP = 7, CLEARCOAT_ROUGHNESS_MAP = 8,
           CLEARCOAT_NORMAL_MAP = 9, SHEEN_COLOR_MAP = 10, SHEEN_ROUGHNESS_MAP = 11, TRANSMISSION_MAP = 12,
           THICKNESS_MAP = 13;

struct Material {
    vec4 color;
    vec3 emissive;
    float metallic;
    vec3 specular_color;
    float roughness;
    uint maps, first_map;  // a bit for each that it has, and where they start in `map_uses`
    float specular, ior;
    float normal_scale, occlusion_strength;
    float alpha_cutoff;  // 0 unless it is a mask
    uint unlit;
    vec3 sheen_color;
    float sheen_roughness;
    vec3 absorption;
    float transmission;
    float thickness, clearcoat, clearcoat_roughness, clearcoat_normal_scale;
};

struct MapUse {
    vec3 u;
    uint index;
    vec3 v;
    uint texcoord;
};

layout(std430) readonly buffer Materials { Material materials[]; };
layout(std430) readonly buffer MapUses { MapUse map_uses[]; };
uniform sampler2D maps[];

// A point of a mesh, with its directions in world space and of length 1.
struct Point {
    vec4 texcoords;  // both sets
    vec4 color;
    vec3 normal;
    vec4 tangent;
};

// Without a table the indices are constants. Not every device has others, and Mesa 22 crashes on them beside a cube.
vec4 texel_of(uint index, vec2 uv) {
    if (PAGE == 0) return SAMPLE(maps[index], uv);
    vec4 texel = vec4(0);
#define TRY(i) if (PAGE > i && index == i) texel = SAMPLE(maps[i], uv);
    TRY(0) TRY(1) TRY(2) TRY(3) TRY(4) TRY(5) TRY(6) TRY(7)
    TRY(8) TRY(9) TRY(10) TRY(11) TRY(12) TRY(13) TRY(14) TRY(15)
    return texel;
}

bool has_map(Material m, uint map) {
    return (USED_MAPS & m.maps & 1u << map) != 0;
}

vec4 map_at(Material m, uint map, vec4 texcoords) {
    if ((USED_MAPS & 1u << map) == 0 || !has_map(m, map)) return vec4(1);
    MapUse use = map_uses[m.first_map + bitCount(m.maps & (1u << map) - 1)];
    vec3 uv = vec3(use.texcoord == 0 ? texcoords.xy : texcoords.zw, 1);
    return texel_of(use.index, vec2(dot(use.u, uv), dot(use.v, uv)));
}

vec3 bumped(Material m, uint map, float scale, Point p) {
    if ((USED_MAPS & 1u << map) == 0 || !has_map(m, map)) return p.normal;
    vec3 bump = (2.0 * map_at(m, map, p.texcoords).xyz - 1.0) * vec3(scale, scale, 1);
    vec3 along = unit(p.tangent.xyz - p.normal * dot(p.normal, p.tangent.xyz), vec3(0));
    return unit(mat3(along, cross(p.normal, along) * p.tangent.w, p.normal) * bump, p.normal);
}

vec4 base_color(Material m, vec4 texcoords, vec4 vertex_color) {
    return max(m.color * vertex_color * map_at(m, COLOR_MAP, texcoords), 0.0);
}

// Whether it is bright enough there to be the bulb round a light.
bool glows_at(Material m, vec4 texcoords) {
    return any(greaterThanEqual(m.emissive * map_at(m, EMISSIVE_MAP, texcoords).rgb, vec3(0.1)));
}

// `side` is -1 for a back face, and `scale` that from the mesh's units to the scene's.
Surface surface_at(Material m, Point p, float side, float scale) {
    vec4 uv = p.texcoords, color = base_color(m, uv, p.color), finish = map_at(m, METALLIC_ROUGHNESS_MAP, uv);
    float head_on = (m.ior - 1.0) / (m.ior + 1.0);
    Surface s;
    s.color = color.rgb;
    s.alpha = min(color.a, 1.0);
    s.normal = side * bumped(m, NORMAL_MAP, m.normal_scale, p);
    s.metallic = m.metallic * finish.b;
    s.roughness = m.roughness * finish.g;
    s.occlusion = mix(1.0, map_at(m, OCCLUSION_MAP, uv).r, m.occlusion_strength);
    s.emissive = m.emissive * map_at(m, EMISSIVE_MAP, uv).rgb;
    s.f0 = min(head_on * head_on * m.specular_color * map_at(m, SPECULAR_COLOR_MAP, uv).rgb, 1.0);
    s.specular = m.specular * map_at(m, SPECULAR_MAP, uv).a;
    s.ior = m.ior;
    s.clearcoat = LAYERED ? m.clearcoat * map_at(m, CLEARCOAT_MAP, uv).r : 0.0;
    s.clearcoat_roughness = m.clearcoat_roughness * map_at(m, CLEARCOAT_ROUGHNESS_MAP, uv).g;
    s.clearcoat_normal = side * bumped(m, CLEARCOAT_NORMAL_MAP, m.clearcoat_normal_scale, p);
    s.sheen_color = LAYERED ? m.sheen_color * map_at(m, SHEEN_COLOR_MAP, uv).rgb : vec3(0);
    s.sheen_roughness = m.sheen_roughness * map_at(m, SHEEN_ROUGHNESS_MAP, uv).a;
    s.transmission = LAYERED ? m.transmission * map_at(m, TRANSMISSION_MAP, uv).r : 0.0;
    s.thickness = scale * m.thickness * map_at(m, THICKNESS_MAP, uv).g;
    s.absorption = m.absorption;
    return s;
}
