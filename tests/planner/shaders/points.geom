#version 450

layout(points) in;
layout(points, max_vertices = 1) out;
layout(location = 0) flat in uint given[];
layout(location = 0) flat out uint code;
uniform Layers { uint layers; };
readonly buffer Shifts { uint shifts[]; };

void main() {
    code = given[0];
    gl_Layer = int((given[0] + shifts[0]) % layers);
    gl_Position = gl_in[0].gl_Position;
    gl_PointSize = 1.0;
    EmitVertex();
}
