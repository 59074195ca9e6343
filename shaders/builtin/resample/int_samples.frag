#version 450
#define Source itexture2DMSArray
#define Texel ivec4
#define MULTISAMPLED
#define INTEGERS
#include "resample.glsl"

layout(location = 0) out Texel result;

void main() { result = resampled(); }
