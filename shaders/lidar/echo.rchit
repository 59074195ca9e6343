#version 460
// A matt surface sends back more light the more squarely it is struck.
#extension GL_EXT_ray_tracing : require
#include <rendergraph/hits.glsl>

RG_ATTRIBUTE(world, normal)
layout(location = 0) rayPayloadInEXT vec2 echo;
hitAttributeEXT vec2 barycentrics;

void main() {
    vec3 normal = normalize(world_normal(gl_InstanceID, gl_PrimitiveID, barycentrics).xyz * mat3(gl_WorldToObjectEXT));
    echo = vec2(gl_HitTEXT, max(abs(dot(normal, gl_WorldRayDirectionEXT)), 1e-3));
}
