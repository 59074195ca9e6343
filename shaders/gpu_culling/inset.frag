#version 450
// The map, in a pale frame.

uniform sampler2D map;

layout(location = 0) in vec2 uv;
layout(location = 0) out vec4 result;

void main()
{
    bool frame = any(lessThan(min(uv, 1 - uv), fwidth(uv)));
    result = frame ? vec4(0.4, 0.45, 0.55, 1) : textureLod(map, uv, 0);
}
