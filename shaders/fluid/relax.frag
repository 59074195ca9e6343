#version 450
// One turn of Jacobi's method: each cell nears the pressure that would balance it if its neighbours kept theirs.
#include "grid.glsl"

uniform sampler2D pressure, divergence;

layout(location = 0) out float next;

void main()
{
    ivec2 at = ivec2(gl_FragCoord.xy), x = ivec2(1, 0), y = ivec2(0, 1);
    vec4 around = cell(pressure, at - x) + cell(pressure, at + x) + cell(pressure, at - y) + cell(pressure, at + y);
    float balanced = (around.r - cell(divergence, at).r) / 4;
    // Going all the way would flip a checkerboard of errors in every turn, and frame after frame that would grow.
    next = mix(cell(pressure, at).r, balanced, 2.0 / 3.0);
}
