// Cube i has the texture at index i of the table.
#include "../common/daylight.hlsli"

StructuredBuffer<float3> centers;
Texture2D maps[];
SamplerState smooth;

struct Surface
{
    float4 position : SV_Position;
    float3 world : WORLD;
    float3 normal : NORMAL;
    float2 uv : TEXCOORD;
    nointerpolation uint material : MATERIAL;
};

Surface vs_main(float3 position : POSITION, float3 normal : NORMAL, float2 uv : TEXCOORD, uint cube : SV_InstanceID)
{
    float3 world = centers[cube] + position;
    Surface output = { to_clip(world), world, normal, uv, cube };
    return output;
}

float4 ps_main(Surface surface) : SV_Target
{
    float3 color = maps[surface.material].Sample(smooth, surface.uv).rgb;
    return float4(haze(daylight(color, surface.world, surface.normal), surface.world), 1);
}
