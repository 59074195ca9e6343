#version 450
// Copies indirect commands, and empties those from the counter's number on.
layout(local_size_x = 64) in;

layout(binding = 0) uniform Layout { uint words, first_word, words_each; };
layout(binding = 1) readonly buffer Source { uint source[]; };
layout(binding = 2) readonly buffer Counter { uint counter; };
layout(binding = 3) writeonly buffer Target { uint target[]; };

void main()
{
    for (uint at = gl_GlobalInvocationID.x; at < words; at += gl_NumWorkGroups.x * gl_WorkGroupSize.x)
        target[at] = at / words_each < counter ? source[first_word + at] : 0u;
}
