#version 450
// Walls with rows of windows, darker towards the street.

layout(location = 0) in vec3 local;
layout(location = 1) flat in vec3 normal;
layout(location = 2) flat in vec3 color;
layout(location = 3) flat in vec3 size;

layout(location = 0) out vec4 result;

const vec3 TO_SUN = vec3(-0.36, 0.7, 0.62);

void main()
{
    vec2 wall = vec2(abs(normal.x) > 0.5 ? local.z : local.x, size.y - local.y) / vec2(0.27, 0.3) + vec2(0.5, -0.15);
    vec2 pane = clamp((0.26 - abs(fract(wall) - 0.5)) / max(fwidth(wall), 1e-4) + 0.5, 0, 1);
    bool roof = normal.y > 0.5, parapet = max(abs(local.x), abs(local.z)) > size.x / 2 - 0.07;
    vec3 paint = roof ? color * (parapet ? 1 : 0.7) : mix(color, vec3(0.03, 0.07, 0.13), pane.x * pane.y);

    vec3 light = vec3(0.25, 0.3, 0.42) + vec3(1.05, 0.92, 0.72) * max(dot(normal, TO_SUN), 0);
    result = vec4(paint * light * mix(0.4, 1, smoothstep(0, 0.8, local.y)), 1);
}
