// A fragment that is discarded writes neither colour nor depth.
#include "../common/mesh.hlsli"
#include "../common/daylight.hlsli"

float4 ps_main(Surface input) : SV_Target
{
    float4 color = albedo.Sample(wrapping, input.uv);
    if (color.a < 0.4)
        discard;
    return float4(haze(color.rgb, input.world), 1);
}
