#version 450
#define Source texture2DArray
#define bits floatBitsToUint
#include "copy.glsl"
