#version 450
#include "../numbers.glsl"

uniform sampler2D mean;
layout(location = 0) out vec4 color;

void main() {
    color = texelFetch(mean, ivec2(gl_FragCoord.xy), 0);
    color.rgb = storable(color.rgb);
}
