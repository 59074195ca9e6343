// A mesh in one colour.

cbuffer Camera : register(b0)
{
    float4x4 view;
    float4x4 projection;
};

cbuffer Object : register(b1)
{
    float4x4 model;
};

float4 vs_main(float3 position : POSITION) : SV_Position
{
    return mul(projection, mul(view, mul(model, float4(position, 1))));
}

float4 ps_main() : SV_Target
{
    return float4(0.04, 0.28, 0.26, 1);
}
