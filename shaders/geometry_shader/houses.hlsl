// A point in, a strip of three triangles out: a house with snow on its roof.
#include "../common/camera.hlsli"

static const float2 OUTLINE[5] = {
    float2(-0.45, -0.4), float2(0.45, -0.4), float2(-0.45, 0.5), float2(0.45, 0.5), float2(0, 1.1)
};

struct Plot
{
    float3 world : WORLD;
    float3 color : COLOR;
};

struct Corner
{
    float4 position : SV_Position;
    float3 color : COLOR;
};

Plot vs_main(float3 position : POSITION, float3 color : COLOR)
{
    Plot output;
    output.world = position;
    output.color = color;
    return output;
}

[maxvertexcount(5)]
void gs_main(point Plot input[1], inout TriangleStream<Corner> stream)
{
    for (int i = 0; i < 5; i++)
    {
        Corner corner;
        corner.position = to_clip(input[0].world + float3(OUTLINE[i], 0));
        corner.color = i == 4 ? float3(1, 1, 1) : input[0].color;
        stream.Append(corner);
    }
}

float4 ps_main(Corner input) : SV_Target
{
    return float4(input.color, 1);
}
