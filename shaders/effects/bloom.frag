#version 450
#include "common.glsl"

uniform sampler2D glow;
uniform Options {
    float strength;
};

void main() {
    result = source_at(vec2(0));
    result.rgb += strength * textureLod(glow, uv, 0.0).rgb;
}
