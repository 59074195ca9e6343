#version 450
// Instance n is the nth gem that survived.
#include "gems.glsl"

readonly buffer Visible { uint visible[]; };
uniform Camera { mat4 view_projection; float fog; };

layout(location = 0) in vec3 in_position;

layout(location = 0) out vec3 local;
layout(location = 1) flat out vec3 color;
layout(location = 2) out float clarity;

void main()
{
    Gem gem = gems[visible[gl_InstanceIndex]];
    gl_Position = view_projection * vec4(gem.center + gem.radius * in_position, 1);
    local = in_position;
    color = gem.color;
    clarity = exp(-fog * fog * gl_Position.w * gl_Position.w * 2);
}
