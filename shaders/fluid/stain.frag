#version 450
// The flow carries the ink, which has a finer grid of its own and slowly fades.
#include "grid.glsl"
#include "jets.glsl"

uniform sampler2D velocity, ink;
uniform Colors { vec3 inks[3]; };

layout(location = 0) in vec2 uv;
layout(location = 0) out vec4 result;

void main()
{
    vec2 size = textureSize(ink, 0), flow = flow_at(velocity, uv * textureSize(velocity, 0));
    result = exp(-0.4 * dt) * between(ink, gl_FragCoord.xy - dt * size.y * flow);
    for (int jet = 0; jet < 3; jet++)
        result.rgb = mix(result.rgb, inks[jet], spray(jet, gl_FragCoord.xy, size));
}
