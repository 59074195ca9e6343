// A clear sky, for a fullscreen pass.
#include "daylight.hlsli"

float4 ps_main(float2 uv : TEXCOORD) : SV_Target
{
    return float4(sky(ray_through(uv)), 1);
}
