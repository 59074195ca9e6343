// The environment as it was given: a panorama whose middle is towards -z, or a cube.
#pragma once
#include "numbers.glsl"

uniform sampler2D panorama;
uniform samplerCube cube;
uniform EnvironmentKind { bool is_cube; };

// The radiance from a unit `direction`, averaged over about `angle` radians.
vec3 environment_at(vec3 direction, float angle) {
    if (is_cube) return textureLod(cube, direction, log2(angle * float(textureSize(cube, 0).x) * 2.0 / PI)).rgb;
    float around = direction.xz == vec2(0) ? 0.0 : atan(direction.x, -direction.z);
    vec2 uv = vec2(around / (2.0 * PI) + 0.5, atan(length(direction.xz), direction.y) / PI);
    return textureLod(panorama, uv, log2(angle * float(textureSize(panorama, 0).y) / PI)).rgb;
}
