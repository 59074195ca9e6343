#version 450
#include "look.inc"
in float one;
out vec4 color;
void main() { color = vec4(level, texture(picture, vec2(0.5)).r, one, 1); }
