#version 460
#extension GL_EXT_ray_tracing : require
#include "payload.glsl"

layout(location = 0) rayPayloadInEXT Ray ray;
hitAttributeEXT vec2 barycentrics;

void main() {
    ray.object = gl_InstanceID;
    ray.triangle = gl_PrimitiveID;
    ray.barycentrics = barycentrics;
    ray.distance = gl_HitTEXT;
}
