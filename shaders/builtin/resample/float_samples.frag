#version 450
#define Source texture2DMSArray
#define Texel vec4
#define MULTISAMPLED
#include "resample.glsl"

layout(location = 0) out Texel result;

void main() { result = resampled(); }
