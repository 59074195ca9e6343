// Surfaces in the sun, as if there were no fog.
#include "../common/mesh.hlsli"
#include "sun.hlsli"

float4 ps_main(Surface input) : SV_Target
{
    float3 normal = normalize(input.normal);
    float sunlit = saturate(dot(normal, to_sun)) * exposure(input.world);
    return float4(base_color(input) * (SKYLIGHT * (1.5 + 0.5 * normal.y) + 0.6 * SUNLIGHT * sunlit), 1);
}
