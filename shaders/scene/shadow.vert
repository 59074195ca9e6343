#version 450
#include "frame.glsl"
#include "objects.glsl"

layout(location = 0) in vec3 position;
layout(location = 1) in vec4 texcoords;
layout(location = 2) in vec4 color;

layout(location = 0) out vec4 at_texcoords;
layout(location = 1) out float at_alpha;
layout(location = 2) flat out uint at_material;
layout(location = 3) flat out uint at_bulb;

uniform Tile { uint viewpoint; };
layout(std430) readonly buffer SceneViewpoints { Viewpoint viewpoints[]; };
layout(std430) readonly buffer Shown { uint shown[]; };
layout(std430) readonly buffer Places { Placed placed[]; };

void main() {
    Placed self = placed[shown[gl_InstanceIndex] & ~ROUND_LIGHT];
    at_bulb = shown[gl_InstanceIndex] & ROUND_LIGHT;
    at_texcoords = texcoords;
    at_alpha = color.a;
    at_material = self.material;
    gl_Position = in_graph_space(viewpoints[viewpoint].to_clip * (full(self.matrix) * vec4(position, 1)));
}
