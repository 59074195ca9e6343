// A textured mesh with no lighting.

cbuffer Camera : register(b0)
{
    float4x4 view;
    float4x4 projection;
};

cbuffer Object : register(b1)
{
    float4x4 model;
};

Texture2D albedo : register(t0);
SamplerState tiled : register(s0);

struct Varyings
{
    float4 position : SV_Position;
    float2 uv : TEXCOORD;
};

Varyings vs_main(float3 position : POSITION, float2 uv : TEXCOORD)
{
    Varyings output;
    output.position = mul(projection, mul(view, mul(model, float4(position, 1))));
    output.uv = uv;
    return output;
}

float4 ps_main(Varyings input) : SV_Target
{
    return albedo.Sample(tiled, input.uv);
}
