#version 450
layout(local_size_x = 1) in;
buffer Places { mat4 places[]; };

void main() { places[gl_GlobalInvocationID.x][3].x += 0.25; }
