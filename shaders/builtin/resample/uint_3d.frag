#version 450
#define Source utexture3D
#define Texel uvec4
#include "resample.glsl"

layout(location = 0) out Texel result;

void main() { result = resampled(); }
