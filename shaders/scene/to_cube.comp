#version 450
#include "cube_faces.glsl"
#include "environment.glsl"

// Many taps for each texel, so that a small sun keeps its energy.
void main() {
    uvec3 at = gl_GlobalInvocationID;
    float angle = 0.125 * PI / float(imageSize(faces).x);
    vec3 sum = vec3(0);
    for (int i = 0; i < 16; i++) {
        vec3 light = environment_at(direction_at(vec2(at.xy) + (vec2(i % 4, i / 4) + 0.5) / 4.0, at.z), angle);
        sum += mix(max(light, 0.0), vec3(0), isnan(light));
    }
    imageStore(faces, ivec3(at), vec4(storable(sum / 16.0 / HEADROOM), 1));
}
