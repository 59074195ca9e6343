#version 450
in vec4 point;
out vec3 color;
uniform Values { mat4 pose, view_projection; };

void main() {
    vec4 world = pose * vec4(point.xyz, 1);
    vec3 hue = 0.5 + 0.5 * cos(6.2831853 * (0.58 - 0.3 * sqrt(max(world.y, 0)) - vec3(0, 1, 2) / 3));
    color = hue * hue * (0.2 + 0.8 * point.w);
    gl_Position = point.w > 0 ? view_projection * world : vec4(2, 2, 2, 1);
}
