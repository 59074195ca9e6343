#pragma once
#include "../common/daylight.hlsli"

struct Thing
{
    float3 center;
    float3 half_size;
    float3 color;
};

struct Surface
{
    float4 position : SV_Position;
    float3 world : WORLD;
    float3 normal : NORMAL;
    float3 color : COLOR;
    nointerpolation uint number : NUMBER;
};

Surface placed(Thing thing, float3 position, float3 normal, uint number)
{
    Surface output;
    output.world = thing.center + thing.half_size * position;
    output.position = to_clip(output.world);
    output.normal = normal;
    output.color = thing.color;
    output.number = number;
    return output;
}

float4 shaded(Surface input)
{
    float3 color = daylight(input.color, input.world, normalize(input.normal));
    bool is_map = projection[3][3] == 1;
    return float4(is_map ? 0.6 * input.color : haze(color, input.world), 1);
}
