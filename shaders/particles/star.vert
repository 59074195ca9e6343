#version 450
// The inputs are fields of the buffer that move.comp has just written.

uniform Camera { mat4 view_projection; vec2 rg_resolution; };

layout(location = 0) in vec3 in_position;
layout(location = 1) in vec3 in_color;
layout(location = 0) out vec3 color;

void main()
{
    gl_Position = view_projection * vec4(in_position, 1);
    gl_PointSize = max(round(rg_resolution.y / 360), 1);

    // The galaxy is equally bright at any size of window.
    float rows = rg_resolution.y / gl_PointSize;
    color = in_color * rows * rows * 2.4e-6;
}
