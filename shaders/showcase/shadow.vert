#version 450
// The scene as a light sees it. Only depth is written, so there is no fragment shader.

layout(location = 0) in vec3 position;

readonly buffer Models { mat4 models[]; };
uniform Light { mat4 to_shadow; };

void main() {
    gl_Position = to_shadow * (models[gl_InstanceIndex] * vec4(position, 1));
}
