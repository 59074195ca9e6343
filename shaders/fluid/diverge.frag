#version 450
#include "grid.glsl"

uniform sampler2D carried;

layout(location = 0) out float divergence;

void main()
{
    divergence = outflow(carried, ivec2(gl_FragCoord.xy));
}
