#version 450
#define Source texture2DMSArray
#define Texel vec4
#define MULTISAMPLED
#include "resample.glsl"

void main() { gl_FragDepth = resampled().r; }
