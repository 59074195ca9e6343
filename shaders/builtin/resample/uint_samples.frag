#version 450
#define Source utexture2DMSArray
#define Texel uvec4
#define MULTISAMPLED
#define INTEGERS
#include "resample.glsl"

layout(location = 0) out Texel result;

void main() { result = resampled(); }
