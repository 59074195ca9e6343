#version 450
#include "common.glsl"

void main() {
    result = source_at(vec2(0));
    result.rgb = vec3(luma(result.rgb));
}
