#version 450
#define Source utexture2DArray
#define bits uvec4
#include "copy.glsl"
