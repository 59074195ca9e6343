#version 450
layout(local_size_x = 1) in;
struct Vertex { vec2 uv; vec3 position; };
readonly buffer Rest { vec4 rest[]; };
writeonly buffer Skin { Vertex skin[]; };
uniform Values { float stretch; };

void main() { skin[gl_GlobalInvocationID.x] = Vertex(rest[gl_GlobalInvocationID.x].xy, stretch * rest[gl_GlobalInvocationID.x].xyz); }
