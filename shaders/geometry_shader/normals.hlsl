// A point in, a line out.
#include "../common/camera.hlsli"

float4x4 model;

static const float LENGTH = 0.25;

struct Vertex
{
    float3 world : WORLD;
    float3 normal : NORMAL;
};

struct End
{
    float4 position : SV_Position;
    float3 color : COLOR;
};

Vertex vs_main(float3 position : POSITION, float3 normal : NORMAL)
{
    Vertex output;
    output.world = mul(model, float4(position, 1)).xyz;
    output.normal = mul((float3x3)model, normal);
    return output;
}

[maxvertexcount(2)]
void gs_main(point Vertex input[1], inout LineStream<End> stream)
{
    for (int i = 0; i < 2; i++)
    {
        End end;
        end.position = to_clip(input[0].world + i * LENGTH * input[0].normal);
        end.color = lerp(float3(1, 0.4, 0.03), float3(1, 0.9, 0.5), i);
        stream.Append(end);
    }
}

float4 ps_main(End input) : SV_Target
{
    return float4(input.color, 1);
}
