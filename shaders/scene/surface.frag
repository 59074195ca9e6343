#version 450
// A surface's colour, or its ground truth, or both.
#include "materials.glsl"
#include "ambient.glsl"
#include "shadows.glsl"
#define VARYING in
#include "varyings.glsl"

layout(constant_id = 5) const bool SHADES = true;
layout(constant_id = 6) const bool DISCARDS = true;  // without it, depth is tested before this runs
layout(constant_id = 7) const bool LIGHTS = true;
layout(constant_id = 8) const bool SHADOWS = true;
layout(constant_id = 9) const bool GLASS = true;

layout(location = 0) out vec4 color;  // times its alpha
layout(location = 1) out float depth;
layout(location = 2) out vec4 normal;
layout(location = 3) out uint object;
layout(location = 4) out vec4 albedo;
layout(location = 5) out vec4 position;
layout(location = 6) out vec2 motion;

layout(std430) readonly buffer Places { Placed placed[]; };
uniform sampler2D behind;  // all but the glass, with mips

// The picture where the refracted ray leaves the volume. Where that is empty, the environment shows.
vec3 seen_through(Surface s, vec3 v) {
    vec3 ray = refract(-v, faceforward(s.normal, -v, s.normal), 1.0 / s.ior);
    vec4 clip = frame.to_clip * vec4(at_position + ray * s.thickness, 1);
    float blur = s.roughness * clamp(2.0 * s.ior - 2.0, 0.0, 1.0);
    vec4 seen = textureLod(behind, uv_of(clip), blur * log2(float(textureSize(behind, 0).y)));
    return seen.rgb + (1.0 - seen.a) * glossy_light(s.thickness > 0.0 ? ray : -v, blur);
}

vec3 shade(Surface s, vec3 v, vec3 smooth_normal) {
    float sheen_albedo = largest(s.sheen_color) > 0.0 ? albedos_at(dot(s.normal, v), s.sheen_roughness).z : 0.0;
    vec3 through = exp(-s.absorption * s.thickness);
    vec3 light = emitted(s, v) + ambient_light(s, v, sheen_albedo, GLASS ? through * seen_through(s, v) : vec3(0));
    for (uint i = 0; LIGHTS && i < frame.light_count; i++) {
        vec3 l;
        float away;
        vec3 lux = arriving(lights[i], at_position, l, away);
        if (largest(lux) <= 0.0) continue;
        lux *= scattered(s, v, l, sheen_albedo, through);
        light += SHADOWS && largest(lux) > 0.0 ? lux * unshadowed(lights[i], at_position, smooth_normal, l) : lux;
    }
    return light;
}

void main() {
    Placed self = placed[at_object & ~FROM_BEHIND];
    Material material = materials[self.material];
    bool is_surface = (self.flags & SURFACE) != 0;
    vec3 origin = ray_origin(gl_FragCoord.xy), ray = ray_direction(gl_FragCoord.xy), v = -normalize(ray);
    vec3 across = dFdx(at_position), down = dFdy(at_position);
    vec3 face = is_surface ? unit(cross(unit(across, v), unit(down, v)), v) : v;
    face = dot(face, v) < 0.0 ? -face : face;

    float side = is_surface && (!gl_FrontFacing || (at_object & FROM_BEHIND) != 0) ? -1.0 : 1.0;
    float handedness = (at_tangent.w < 0.0) != ((self.flags & MIRRORED) != 0) ? -1.0 : 1.0;
    vec4 tint = COLORED ? at_color : vec4(1);
    Point point = Point(at_texcoords, tint, unit(at_normal, side * face), vec4(at_tangent.xyz, handedness));
    Surface s = surface_at(material, point, side, self.scale);
    bool blended = (self.flags & BLENDED) != 0;
    if (DISCARDS && s.alpha < (blended && !SHADES ? 0.5 : material.alpha_cutoff)) discard;

    color = vec4(0);
    if (SHADES) {
        // glTF lights points and lines only if they have normals.
        bool unlit = material.unlit != 0 || (!is_surface && at_normal == vec3(0));
        vec3 light = unlit ? s.color + (material.unlit != 0 ? vec3(0) : s.emissive) : shade(s, v, point.normal);
        color = vec4(storable(light), 1) * (blended ? s.alpha : 1.0);
    }

    // The rasteriser rounds a triangle's corners, so the interpolated point is on its plane but beside the pixel's ray.
    depth = dot(at_position, frame.forward);
    vec3 hit = at_position;
    float slide = dot(face, at_position - origin - depth * ray) / dot(face, ray);
    if (is_surface && abs(slide) <= length(across) + length(down)) {
        depth += slide;
        hit = origin + depth * ray;
    }
    normal = vec4(s.normal, 1);
    object = self.node + 1;
    albedo = vec4(s.color, 1);
    position = vec4(frame.eye + hit, 1);
    motion = vec2(0);
    if (MOTION && at_clip_before.z > 0.0) {
        motion = uv_of(frame.to_steady_clip * vec4(at_position, 1)) - uv_of(at_clip_before.xyzz);
    }
}
