#version 450
#define Source itexture2DArray
#define Texel ivec4
#include "resample.glsl"

layout(location = 0) out Texel result;

void main() { result = resampled(); }
