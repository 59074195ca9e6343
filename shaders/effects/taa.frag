#version 450
#include "common.glsl"

layout(location = 1) out vec4 remembered;  // the average, and in alpha the number of frames in it

uniform sampler2D history;
uniform sampler2D motion;
uniform Options {
    float feedback;
};

// Frames are averaged as they will look, so that one very bright sample does not fill its whole pixel.
vec3 squeeze(vec3 light) {
    return light / (1.0 + luma(light) / 4.0);
}

vec3 expand(vec3 color) {
    return color / max(1.0 - luma(color) / 4.0, 1e-5);
}

// Catmull-Rom in nine filtered samples. A bilinear sample would blur a moving picture more with every frame.
vec3 sharp_history(vec2 at) {
    vec2 size = vec2(textureSize(history, 0));
    vec2 t = fract(at * size - 0.5), s = 1.0 - t, corner = at * size - t;
    vec2 first = -0.5 * t * s * s, last = -0.5 * t * t * s, middle = 1.0 - first - last;
    vec2 weights[3] = {first, middle, last};
    vec2 offsets[3] = {vec2(-1), t * (0.5 + t * (2.0 - 1.5 * t)) / middle, vec2(2)};
    vec3 sum = vec3(0);
    for (int y = 0; y < 3; y++)
        for (int x = 0; x < 3; x++) {
            vec2 texel = corner + vec2(offsets[x].x, offsets[y].y);
            sum += weights[x].x * weights[y].y * textureLod(history, texel / size, 0.0).rgb;
        }
    return max(sum, 0.0);
}

void main() {
    result = source_at(vec2(0));
    vec3 now = squeeze(finite_light(result.rgb)), low = now, high = now;
    vec2 moved = vec2(0), texel = 1.0 / vec2(textureSize(source, 0));
    for (int y = -1; y <= 1; y++)
        for (int x = -1; x <= 1; x++) {
            vec3 neighbor = squeeze(finite_light(source_at(vec2(x, y)).rgb));
            low = min(low, neighbor);
            high = max(high, neighbor);
            // The fastest neighbour, so that a moving thing takes its smooth edge along.
            vec2 other = textureLod(motion, uv + vec2(x, y) * texel, 0.0).xy;
            moved = dot(other, other) > dot(moved, moved) ? other : moved;
        }

    vec2 then = uv - moved;
    float frames = then == clamp(then, 0.0, 1.0) ? textureLod(history, then, 0.0).a : 0.0;
    // Each sample between texels softens the past a little, so less of it is kept.
    vec2 shift = moved * vec2(textureSize(history, 0)), between = abs(shift - round(shift));
    frames = min(frames, 2.0 / max(max(between.x, between.y), 0.01));
    // What was seen before counts only as far as it is like something near here now. That prevents ghosts.
    vec3 before = clamp(squeeze(sharp_history(clamp(then, 0.0, 1.0))), low, high);
    result.rgb = finite_light(expand(mix(now, before, min(frames / (frames + 1.0), feedback))));
    remembered = vec4(result.rgb, min(frames + 1.0, 100.0));
}
