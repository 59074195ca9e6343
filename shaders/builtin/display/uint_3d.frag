#version 450
#define Source utexture3D
#define bits uvec4
#include "copy.glsl"
