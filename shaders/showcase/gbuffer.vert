#version 450

layout(location = 0) in vec3 position;
layout(location = 1) in vec3 normal;

layout(location = 0) out vec3 world;
layout(location = 1) out vec3 world_normal;
layout(location = 2) out vec4 clip_now;
layout(location = 3) out vec4 clip_before;
layout(location = 4) flat out int object;

readonly buffer Models { mat4 models[]; };
readonly buffer LastModels { mat4 last_models[]; };
uniform Camera {
    mat4 view, projection;
    mat4 camera, last_camera;  // both matrices in one, without the jitter
};

void main() {
    object = gl_InstanceIndex;
    mat4 model = models[object];
    world = (model * vec4(position, 1)).xyz;
    world_normal = mat3(cross(model[1].xyz, model[2].xyz), cross(model[2].xyz, model[0].xyz),
                        cross(model[0].xyz, model[1].xyz)) * normal;
    clip_now = camera * vec4(world, 1);
    clip_before = last_camera * (last_models[object] * vec4(position, 1));
    gl_Position = projection * (view * vec4(world, 1));
}
