// Punctual lights, as KHR_lights_punctual defines them.
#pragma once

struct Light {
    vec3 position;
    float inverse_range;
    vec3 direction;
    uint directional;
    vec3 intensity;
    uint first_shadow;  // among the viewpoints
    vec2 cone;          // the scale and offset that take the cosine off its axis to 0..1
    uint shadow_count;
};

layout(std430) readonly buffer SceneLights { Light lights[]; };

// The lux on a surface at `position` that faces the light, and the way and the distance to the light.
vec3 arriving(Light light, vec3 position, out vec3 towards, out float away) {
    towards = -light.direction;
    away = 1e30;
    if (light.directional != 0) return light.intensity;
    away = max(distance(light.position, position), 1e-15);
    towards = (light.position - position) / away;
    float reach = away * light.inverse_range;
    float cone = clamp(dot(light.direction, -towards) * light.cone.x + light.cone.y, 0.0, 1.0);
    return light.intensity * (cone * cone * clamp(1.0 - reach * reach * reach * reach, 0.0, 1.0) / (away * away));
}
