#version 450
#define Source utexture2DArray
#define Texel uvec4
#include "resample.glsl"

layout(location = 0) out Texel result;

void main() { result = resampled(); }
