// A texture and a sampler are bound apart, each by its name here.
#include "../common/daylight.hlsli"

float4x4 model;
Texture2D picture;
SamplerState reader;

struct Varyings
{
    float4 position : SV_Position;
    float3 world : WORLD;
    float2 uv : TEXCOORD;
};

Varyings vs_main(float3 position : POSITION, float2 uv : TEXCOORD)
{
    Varyings output;
    output.world = mul(model, float4(position, 1)).xyz;
    output.position = to_clip(output.world);
    output.uv = uv;
    return output;
}

float4 ps_main(Varyings input) : SV_Target
{
    return float4(haze(picture.Sample(reader, input.uv).rgb, input.world), 1);
}
