// A textured mesh in daylight.
#include "mesh.hlsli"
#include "daylight.hlsli"

float4 ps_main(Surface input) : SV_Target
{
    return float4(haze(daylight(base_color(input), input.world, normalize(input.normal)), input.world), 1);
}
