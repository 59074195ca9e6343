#include "../common/daylight.hlsli"

Texture2D position, normal, color;
Texture2D<float> sunlit;
cbuffer Shade
{
    float3 to_sun;
    bool alone;
};

float4 ps_main(float4 pixel : SV_Position, float2 uv : TEXCOORD) : SV_Target
{
    int2 at = pixel.xy;
    if (alone) return float4(sunlit[at].xxx, 1);
    if (position[at].w == 0) return float4(sky(ray_through(uv)), 1);
    float3 world = position[at].xyz;
    return float4(haze(daylight(color[at].rgb, world, normal[at].xyz, to_sun, sunlit[at]), world), 1);
}
