#version 450
#define Source texture2DArray
#define Texel vec4
#include "resample.glsl"

layout(location = 0) out Texel result;

void main() { result = resampled(); }
