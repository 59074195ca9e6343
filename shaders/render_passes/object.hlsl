// An unlit mesh with a colour at each vertex.

cbuffer Camera : register(b0, space0)
{
    float4x4 view_projection;
};

cbuffer Transform : register(b0, space1)
{
    float4x4 model;
};

struct Varyings
{
    float4 position : SV_Position;
    float3 color : COLOR;
};

Varyings vs_main(float3 position : POSITION, float3 color : COLOR)
{
    Varyings output;
    output.position = mul(view_projection, mul(model, float4(position, 1)));
    output.color = color;
    return output;
}

float4 ps_main(Varyings input) : SV_Target0
{
    return float4(input.color, 1);
}
