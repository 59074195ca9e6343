#version 450
layout(local_size_x = 3) in;
buffer Corners { vec2 corners[]; };
void main() { corners[gl_GlobalInvocationID.x] *= FACTOR; }
