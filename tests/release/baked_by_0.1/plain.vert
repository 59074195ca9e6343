#version 450
in vec2 position;
out float one;
void main() { one = 1; gl_Position = vec4(position, 0, 1); }
