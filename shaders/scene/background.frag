#version 450
#include "environment.glsl"
#include "frame.glsl"

layout(location = 0) out vec4 color;

void main() {
    color = vec4(frame.background.rgb * frame.background.a, frame.background.a);
    if (!frame.shows_environment) return;
    vec3 direction = normalize(ray_direction(gl_FragCoord.xy));
    float angle = max(distance(direction, normalize(ray_direction(gl_FragCoord.xy + vec2(0, 1)))), 1e-6);
    color = vec4(storable(frame.environment_intensity * environment_at(to_environment(direction), angle)), 1);
}
