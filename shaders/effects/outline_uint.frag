#version 450
uniform usampler2D mask;
#include "outline_across.glsl"
