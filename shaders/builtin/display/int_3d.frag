#version 450
#define Source itexture3D
#define bits uvec4
#include "copy.glsl"
