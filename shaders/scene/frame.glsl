// What holds for a whole frame. Positions are in world space but measured from the camera, so that floats stay
// precise far from the scene's origin.
#pragma once

#include "numbers.glsl"

uniform SceneFrame {
    mat4 to_clip;         // with reversed depth, from 1 down to 0
    mat4 to_steady_clip;  // without the jitter
    mat3 ray_origins;     // times (gl_FragCoord.xy, 1)
    mat3 ray_directions;  // likewise. A ray gains 1 of depth for each of these.
    vec3 eye;
    vec3 forward;
    vec4 background;
    bool shows_environment;
    float environment_intensity;
    vec2 environment_turn;  // its cosine and sine
    uint light_count;
    float point_size;
    bool opengl;
} frame;

vec3 ray_origin(vec2 pixel) {
    return frame.ray_origins * vec3(pixel, 1);
}

vec3 ray_direction(vec2 pixel) {
    return frame.ray_directions * vec3(pixel, 1);
}

vec2 uv_of(vec4 clip) {
    return clip.xy / clip.w * vec2(0.5, frame.opengl ? 0.5 : -0.5) + 0.5;
}

// Every matrix here has depth from 0 to 1.
vec4 in_graph_space(vec4 clip) {
    return frame.opengl ? vec4(clip.xy, 2.0 * clip.z - clip.w, clip.w) : clip;
}

vec3 to_environment(vec3 d) {
    vec2 turn = frame.environment_turn;
    return vec3(turn.x * d.x - turn.y * d.z, d.y, turn.y * d.x + turn.x * d.z);
}
