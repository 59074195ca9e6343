#version 460
#extension GL_EXT_ray_tracing : require
#include <rendergraph/hits.glsl>
#include "surface.glsl"

RG_ATTRIBUTE(world, position)
RG_ATTRIBUTE(world, normal)
layout(location = 0) rayPayloadInEXT Surface found;
hitAttributeEXT vec2 barycentrics;

vec3 corner(vec2 at) { return world_position(gl_InstanceID, gl_PrimitiveID, at).xyz; }
vec3 in_world(vec3 normal) { return normalize(normal * mat3(gl_WorldToObjectEXT)); }

void main() {
    vec3 first = corner(vec2(0));
    found.distance = gl_HitTEXT;
    found.object = gl_InstanceID;
    found.normal = in_world(world_normal(gl_InstanceID, gl_PrimitiveID, barycentrics).xyz);
    found.facet = in_world(cross(corner(vec2(1, 0)) - first, corner(vec2(0, 1)) - first));
}
