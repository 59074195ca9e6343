#version 450
#define Source itexture3D
#define Texel ivec4
#include "resample.glsl"

layout(location = 0) out Texel result;

void main() { result = resampled(); }
