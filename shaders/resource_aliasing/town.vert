#version 450
// Each instance stretches the cube into one block.

struct Block
{
    vec3 center;
    vec3 size;
    vec3 color;
};

readonly buffer Town { Block blocks[]; };
uniform Camera { mat4 view_projection; };

layout(location = 0) in vec3 in_position;
layout(location = 1) in vec3 in_normal;

layout(location = 0) out vec3 local;  // from the middle of the block's base
layout(location = 1) flat out vec3 normal;
layout(location = 2) flat out vec3 color;
layout(location = 3) flat out vec3 size;

void main()
{
    Block block = blocks[gl_InstanceIndex];
    local = (in_position + vec3(0, 0.5, 0)) * block.size;
    normal = in_normal;
    color = block.color;
    size = block.size;
    gl_Position = view_projection * vec4(block.center + in_position * block.size, 1);
}
