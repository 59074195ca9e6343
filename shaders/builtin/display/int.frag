#version 450
#define Source itexture2DArray
#define bits uvec4
#include "copy.glsl"
