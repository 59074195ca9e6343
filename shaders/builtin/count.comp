#version 450
// Turns the counter of an append buffer into one word of an indirect command.
layout(local_size_x = 1) in;

layout(binding = 0) readonly buffer Counter { uint counter; };
layout(binding = 1) buffer Command
{
    uint words[5];
    uint at, most, per_unit;
    uint count;
    float real_count;
};

void main()
{
    count = min(counter, most);
    real_count = count;
    words[at] = (count + per_unit - 1) / per_unit;
}
