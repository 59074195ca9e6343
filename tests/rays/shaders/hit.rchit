#version 460
#extension GL_EXT_ray_tracing : require
#include "common.glsl"
layout(location = 0) rayPayloadInEXT Hit hit;
hitAttributeEXT vec2 at;

void main() {
    int front = int(gl_HitKindEXT == gl_HitKindFrontFacingTriangleEXT);
    hit = Hit(gl_HitTEXT, gl_InstanceID, gl_PrimitiveID, front, at, vec2(gl_InstanceCustomIndexEXT, 0));
}
