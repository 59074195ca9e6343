// The planet, with a thin blue atmosphere.
#include "../common/mesh.hlsli"
#include "sun.hlsli"

float4 ps_main(Surface input) : SV_Target
{
    float3 normal = normalize(input.normal);
    float rim = pow(1 - saturate(dot(normal, normalize(eye_position() - input.world))), 3);
    float3 color = lerp(0.8 * base_color(input), float3(0.3, 0.55, 1), rim);
    return float4(color * (STARLIGHT + SUNLIGHT * saturate(dot(normal, TO_SUN))), 1);
}
