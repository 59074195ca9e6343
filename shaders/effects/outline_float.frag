#version 450
uniform sampler2D mask;
#include "outline_across.glsl"
