#version 450
// The flow carries itself: each side of a cell takes the speed that was one step upstream.
#include "grid.glsl"
#include "jets.glsl"

uniform sampler2D velocity;

layout(location = 0) out vec2 carried;

void main()
{
    vec2 size = textureSize(velocity, 0);
    for (int axis = 0; axis < 2; axis++)
    {
        vec2 side = gl_FragCoord.xy + 0.5 * vec2(1 - axis, axis);
        float speed = flow_at(velocity, side - dt * size.y * flow_at(velocity, side))[axis];
        for (int jet = 0; jet < 3; jet++)
            speed = mix(speed, jets[jet].zw[axis], spray(jet, side, size));
        carried[axis] = side[axis] < size[axis] - 0.25 ? speed : 0;  // the last side is a wall
    }
}
