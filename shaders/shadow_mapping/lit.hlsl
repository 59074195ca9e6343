// A point is in the sun if it is no farther from it than what the shadow map holds in its direction.
#include "../common/mesh.hlsli"
#include "../common/daylight.hlsli"

Texture2D<float> shadow_map;
SamplerComparisonState nearer;

cbuffer Sun
{
    float4x4 sun_space;
    float3 to_sun;
    int spread;  // in texels
};

float exposure(float3 world)
{
    float3 seen = mul(sun_space, float4(world, 1)).xyz;
    float2 uv = float2(0.5, -0.5) * seen.xy + 0.5;  // y is up in clip space, and v is down
    float2 size;
    shadow_map.GetDimensions(size.x, size.y);

    // Averaging depths would mean nothing. Averaging comparisons softens the edge.
    float sum = 0;
    for (int y = -spread; y <= spread; y++)
        for (int x = -spread; x <= spread; x++)
            sum += shadow_map.SampleCmpLevelZero(nearer, uv + float2(x, y) / size, min(seen.z, 1));
    return sum / ((2 * spread + 1) * (2 * spread + 1));
}

float4 ps_main(Surface input) : SV_Target
{
    float3 color = daylight(base_color(input), input.world, normalize(input.normal), to_sun, exposure(input.world));
    return float4(haze(color, input.world), 1);
}
