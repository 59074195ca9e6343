#version 450
#define Source texture2DArray
#define Texel vec4
#include "resample.glsl"

void main() { gl_FragDepth = resampled().r; }
