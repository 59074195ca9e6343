// One texel of an image from those of another that it covers. The including file defines `Source` and `Texel`.
#extension GL_EXT_samplerless_texture_functions : require

const int AVERAGE = 0, MIN = 1, MAX = 2, NEAREST = 3;

uniform Source source;
uniform Target {
    ivec3 size;  // z counts layers or slices
    int reduce;
    ivec3 above;  // the size of the part of the source that is read
    int samples;
    ivec3 corner;  // and where that starts
    ivec3 shift;  // from a fragment to its place in the part that is written
};

#ifdef MULTISAMPLED
// The mean of integers is rounded half up. They are divided before they are added, so that nothing overflows.
Texel resampled()
{
    ivec3 at = ivec3(gl_FragCoord.xy, 0) + shift + corner;
    Texel first = texelFetch(source, at, 0), low = first, high = first, mean = Texel(0), rest = Texel(samples / 2);
    for (int index = 0; index < samples; index++) {
        Texel texel = texelFetch(source, at, index);
        low = min(low, texel);
        high = max(high, texel);
#ifdef INTEGERS
        mean += texel >> findLSB(samples);
        rest += texel & Texel(samples - 1);
#else
        mean += texel / samples;
#endif
    }
#ifdef INTEGERS
    mean += rest >> findLSB(samples);
#endif
    return reduce == AVERAGE ? mean : reduce == MIN ? low : reduce == MAX ? high : first;
}
#else
// Along each axis, the target's texel `at` spans [at * above, (at + 1) * above),
// and the source's texel `tap` spans [tap * size, (tap + 1) * size).
Texel resampled()
{
    ivec3 at = clamp(ivec3(gl_FragCoord.xy, 0) + shift, ivec3(0), size - 1);  // helper lanes lie outside
    uvec3 start = uvec3(at) * uvec3(above), end = start + uvec3(above), side = uvec3(size);
    if (reduce == NEAREST)
        return texelFetch(source, corner + ivec3((start + end) / (2u * side)), 0);
    bvec3 grows = lessThan(above, size);  // then it lies between two taps
    vec3 centre = clamp((vec3(at) + 0.5) * vec3(above) / vec3(size) - 0.5, vec3(0), vec3(above - 1));
    ivec3 first = mix(ivec3(start / side), ivec3(centre), grows);
    ivec3 last = mix(ivec3((end - 1u) / side), ivec3(ceil(centre)), grows);

    Texel low = texelFetch(source, corner + first, 0), high = low;
    vec4 sum = vec4(0);
    float total = 0.0;
    for (int z = first.z; z <= last.z; z++)
        for (int y = first.y; y <= last.y; y++)
            for (int x = first.x; x <= last.x; x++) {
                uvec3 tap = uvec3(x, y, z);
                Texel texel = texelFetch(source, corner + ivec3(tap), 0);
                vec3 overlap = vec3(min(end, (tap + 1u) * side) - max(start, tap * side)) / vec3(above);
                vec3 weights = mix(overlap, 1.0 - abs(vec3(tap) - centre), grows);
                float weight = weights.x * weights.y * weights.z;
                sum += weight * vec4(texel);
                total += weight;
                low = min(low, texel);
                high = max(high, texel);
            }
    Texel mean = mix(Texel(sum / total), low, equal(low, high));  // what is flat stays exactly as it is
    return reduce == AVERAGE ? mean : reduce == MIN ? low : high;
}
#endif
