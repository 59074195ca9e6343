#version 460
#extension GL_EXT_ray_tracing : require
layout(location = 0) rayPayloadInEXT int arrived;

void main() { arrived += 1; }
