// One thread for each ball. Those that may be seen take the next place in the list.
#include "things.hlsli"

StructuredBuffer<Thing> balls;
Texture2D<float> depth;
RWStructuredBuffer<uint> visible;
RWStructuredBuffer<uint> command;  // a VkDrawIndexedIndirectCommand, which starts with its indices and its instances
uint mesh_indices;
bool occludes;

// No less than the depth anywhere between two corners in uv. A texel of any mip covers its share of the whole picture.
float farthest(float2 low, float2 high)
{
    uint2 size;
    uint mips;
    depth.GetDimensions(0, size.x, size.y, mips);
    float2 span = (high - low) * size;
    uint mip = min(uint(ceil(log2(max(max(span.x, span.y), 1)))), mips - 1);
    size = max(size >> mip, 1);
    int2 first = min(uint2(low * size), size - 1), last = min(uint2(high * size), size - 1);
    float top = max(depth.Load(int3(first, mip)), depth.Load(int3(last.x, first.y, mip)));
    return max(top, max(depth.Load(int3(first.x, last.y, mip)), depth.Load(int3(last, mip))));
}

bool may_be_seen(Thing ball)
{
    float3 low = 1e9, high = -1e9;  // round its box, after the division by w
    uint too_near = 0;
    for (uint corner = 0; corner < 8; corner++)
    {
        float3 side = float3(uint3(corner, corner >> 1, corner >> 2) & 1) * 2 - 1;
        float4 clip = to_clip(ball.center + side * ball.half_size);
        too_near += clip.z < 0 ? 1 : 0;
        low = min(low, clip.xyz / clip.w);
        high = max(high, clip.xyz / clip.w);
    }
    if (too_near > 0)
        return too_near < 8;  // across the near plane, the bounds mean nothing
    if (any(low > 1) || any(high.xy < -1))
        return false;
    float2 top_left = saturate(float2(low.x, -high.y) / 2 + 0.5), bottom_right = saturate(float2(high.x, -low.y) / 2 + 0.5);
    return !occludes || low.z <= farthest(top_left, bottom_right);
}

[numthreads(64, 1, 1)]
void cs_main(uint3 thread : SV_DispatchThreadID)
{
    uint count, stride, place;
    balls.GetDimensions(count, stride);
    if (thread.x == 0)
        command[0] = mesh_indices;
    if (thread.x >= count || !may_be_seen(balls[min(thread.x, count - 1)]))
        return;
    InterlockedAdd(command[1], 1, place);
    visible[place] = thread.x;
}
