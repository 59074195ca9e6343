#version 450
// Copies a vertex attribute into tight rows of four components. Those that it lacks become (0, 0, 1).
layout(local_size_x = 64) in;

layout(binding = 0) uniform Layout { uint words, offset, stride, bytes_given, component_bytes, one; };
layout(binding = 1) readonly buffer Source { uint source[]; };
layout(binding = 2) writeonly buffer Target { uint target[]; };

uint byte_of(uint vertex, uint index)
{
    uint at = offset + vertex * stride + index, alpha = 3u * component_bytes;
    if (index < bytes_given)
        return source[at / 4u] >> 8u * (at % 4u) & 255u;
    return index < alpha ? 0u : one >> 8u * (index - alpha) & 255u;
}

void main()
{
    // A row has as many words as a component has bytes.
    for (uint at = gl_GlobalInvocationID.x; at < words; at += gl_NumWorkGroups.x * gl_WorkGroupSize.x) {
        uint word = 0u;
        for (uint index = 0u; index < 4u; index++)
            word |= byte_of(at / component_bytes, 4u * (at % component_bytes) + index) << 8u * index;
        target[at] = word;
    }
}
