#pragma once
#include "frame.glsl"
#include "lights.glsl"
#include "objects.glsl"

layout(std430) readonly buffer SceneViewpoints { Viewpoint viewpoints[]; };
uniform sampler2DShadow shadows;

// The share of a light that reaches a point, from the first of its tiles that holds the point.
float unshadowed(Light light, vec3 position, vec3 normal, vec3 towards) {
    vec2 texel = 1.0 / vec2(textureSize(shadows, 0));
    float cosine = dot(normal, towards);
    // In texels: far enough off the surface that none of the filter's texels lies above the point.
    vec3 lift = (cosine < 0.0 ? -2.4 : 2.4) * sqrt(max(1.0 - cosine * cosine, 0.05)) * normal + 0.5 * towards;
    for (uint i = light.first_shadow; i < light.first_shadow + light.shadow_count; i++) {
        Viewpoint viewpoint = viewpoints[i];
        vec4 clip = viewpoint.to_clip * vec4(position, 1);
        clip += viewpoint.to_clip * vec4(lift * viewpoint.texel * clip.w, 0);
        vec2 inner = clip.w * (1.0 - 4.0 * texel / viewpoint.tile.zw);
        if (any(greaterThanEqual(abs(clip.xy), inner))) continue;
        vec2 uv = viewpoint.tile.xy + uv_of(clip) * viewpoint.tile.zw;
        float depth = clamp(clip.z / clip.w, 0.0, 1.0), sum = 0.0;
        for (int k = 0; k < 4; k++) sum += textureLod(shadows, vec3(uv + (vec2(k & 1, k >> 1) - 0.5) * texel, depth), 0.0);
        return sum / 4.0;
    }
    return 1.0;
}
