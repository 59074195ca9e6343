#version 450
#define Source texture3D
#define bits floatBitsToUint
#include "copy.glsl"
