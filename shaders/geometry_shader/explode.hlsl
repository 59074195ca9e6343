// A triangle in, a triangle out. A vertex shader could not do this: it knows nothing of a vertex's neighbours.
#include "../common/daylight.hlsli"

float4x4 model;
float burst;

struct Corner
{
    float3 world : WORLD;
};

struct Shard
{
    float4 position : SV_Position;
    float3 color : COLOR;
};

Corner vs_main(float3 position : POSITION)
{
    Corner output;
    output.world = mul(model, float4(position, 1)).xyz;
    return output;
}

[maxvertexcount(3)]
void gs_main(triangle Corner corners[3], inout TriangleStream<Shard> stream)
{
    float3 a = corners[0].world, normal = normalize(cross(corners[1].world - a, corners[2].world - a));
    float3 paint = lerp(float3(0.9, 0.06, 0.16), float3(1, 0.62, 0.06), smoothstep(-1.6, 1.6, a.x));
    for (int i = 0; i < 3; i++)
    {
        Shard shard;
        shard.position = to_clip(corners[i].world + burst * normal);
        shard.color = daylight(paint, a, normal);
        stream.Append(shard);
    }
}

float4 ps_main(Shard input, bool front : SV_IsFrontFace) : SV_Target
{
    return float4(front ? input.color : float3(0.05, 0.01, 0.04), 1);
}
