// Stores what each pixel shows. The position's w is 0 where it shows the sky.
#include "../common/camera.hlsli"

StructuredBuffer<float4x4> models;
StructuredBuffer<float3> tints;

struct Surface
{
    float4 clip : SV_Position;
    float3 world : POSITION;
    float3 normal : NORMAL;
    nointerpolation float3 color : COLOR;
};

Surface vs_main(float3 position : POSITION, float3 normal : NORMAL, uint object : SV_InstanceID)
{
    Surface surface;
    surface.world = mul(models[object], float4(position, 1)).xyz;
    surface.clip = to_clip(surface.world);
    surface.normal = mul((float3x3)models[object], normal);
    surface.color = tints[object];
    return surface;
}

void ps_main(Surface surface, out float4 position : SV_Target0, out float4 normal : SV_Target1, out float4 color : SV_Target2)
{
    position = float4(surface.world, 1);
    normal = float4(normalize(surface.normal), 0);
    color = float4(surface.color, 1);
}
