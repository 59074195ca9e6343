#pragma once

static const float3 SUNLIGHT = float3(4, 2.9, 1.7), SKYLIGHT = float3(0.07, 0.1, 0.17);

Texture2D<float> shadow_map;
SamplerComparisonState nearer;

cbuffer Sun
{
    float4x4 sun_space;
    float3 to_sun;
};

// How much of the sun a point sees.
float exposure(float3 world)
{
    float3 seen = mul(sun_space, float4(world, 1)).xyz;
    return shadow_map.SampleCmpLevelZero(nearer, float2(0.5, -0.5) * seen.xy + 0.5, min(seen.z, 1));
}
