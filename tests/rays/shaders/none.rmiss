#version 460
#extension GL_EXT_ray_tracing : require
#include "common.glsl"
layout(location = 0) rayPayloadInEXT Hit hit;

void main() { hit = NONE; }
