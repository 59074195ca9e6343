#version 460
#extension GL_EXT_ray_tracing : require
#include "surface.glsl"
layout(location = 0) rayPayloadInEXT Surface found;

void main() { found.object = -1; }
