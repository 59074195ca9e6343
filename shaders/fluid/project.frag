#version 450
// The difference in pressure across each side pushes the flow through it.
#include "grid.glsl"

uniform sampler2D carried, pressure;

layout(location = 0) out vec2 velocity;

void main()
{
    ivec2 at = ivec2(gl_FragCoord.xy);
    vec2 beyond = vec2(cell(pressure, at + ivec2(1, 0)).r, cell(pressure, at + ivec2(0, 1)).r);
    velocity = cell(carried, at).xy - (beyond - cell(pressure, at).r);
}
