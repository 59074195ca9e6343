// One pass writes the picture and all of its labels, so they agree in every pixel.
#include "../common/camera.hlsli"

StructuredBuffer<float4x4> models;
StructuredBuffer<float4> tints;
cbuffer Light { float3 to_sun; };

struct Surface
{
    float4 position : SV_Position;
    float3 world : WORLD;
    float3 normal : NORMAL;
    nointerpolation float3 tint : COLOR;
    nointerpolation uint index : INDEX;
};

struct Labels
{
    float4 color : SV_Target0;
    float depth : SV_Target1;
    float4 normal : SV_Target2;
    uint id : SV_Target3;
};

Surface vs_main(float3 position : POSITION, float3 normal : NORMAL, uint index : SV_InstanceID)
{
    Surface output;
    output.world = mul(models[index], float4(position, 1)).xyz;
    output.position = to_clip(output.world);
    output.normal = mul((float3x3)models[index], normal);  // objects are scaled alike on all axes
    output.tint = tints[index].rgb;
    output.index = index;
    return output;
}

Labels ps_main(Surface surface)
{
    float3 normal = normalize(surface.normal);
    float light = 0.25 + 0.1 * normal.y + 0.65 * saturate(dot(normal, normalize(to_sun)));

    Labels labels;
    labels.color = float4(pow(surface.tint * light, 1 / 2.2), 1);
    labels.depth = -mul(view, float4(surface.world, 1)).z;
    labels.normal = float4(normal, 0);
    labels.id = surface.index + 1;
    return labels;
}
