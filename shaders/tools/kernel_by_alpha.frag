#version 450
// The effect `kernel` for straight alpha. A neighbour differs from the centre only as far as it shows, measured against
// the mean alpha under the kernel. With no negative weight, that is the mean of the colours weighted by alpha.

uniform sampler2D source;
uniform sampler2DArray weights;  // with two layers, the result is the length of the two sums
layout(location = 0) out vec4 result;

vec4 source_at(ivec2 offset) {
    return texelFetch(source, clamp(ivec2(gl_FragCoord.xy) + offset, ivec2(0), textureSize(source, 0) - 1), 0);
}

vec3 weighted_sum(vec3 center, ivec2 size, int layer) {
    vec3 flat_sum = vec3(0), differences = vec3(0);
    float shown = 0.0, whole = 0.0;
    for (int y = 0; y < size.y; y++)
        for (int x = 0; x < size.x; x++) {
            float weight = texelFetch(weights, ivec3(x, y, layer), 0).r;
            vec4 neighbour = source_at(ivec2(x, y) - size / 2);
            flat_sum += weight * center;
            differences += weight * neighbour.a * (neighbour.rgb - center);
            shown += abs(weight) * neighbour.a;
            whole += abs(weight);
        }
    return shown > 0.0 ? flat_sum + differences * (whole / shown) : flat_sum;
}

void main() {
    ivec3 size = textureSize(weights, 0);
    vec4 center = source_at(ivec2(0));
    vec3 sum = weighted_sum(center.rgb, size.xy, 0);
    if (size.z == 2) {
        vec3 other = weighted_sum(center.rgb, size.xy, 1);
        sum = sqrt(sum * sum + other * other);
    }
    result = vec4(sum, center.a);
}
