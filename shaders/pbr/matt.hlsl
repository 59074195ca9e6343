// The mean light that reaches a matt surface that faces each direction.
#include "baking.hlsli"

static const int SAMPLES = 256;

TextureCube sky;

float4 ps_main(float2 uv : TEXCOORD) : SV_Target
{
    float3 normal = direction_of(uv), sum = 0;
    float mip = mip_covering(sky, 2 * PI / SAMPLES);
    for (int i = 0; i < SAMPLES; i++)
        sum += sky.SampleLevel(linear_clamp, around(normal, facet(i, SAMPLES, 1)), mip).rgb;
    return float4(sum / SAMPLES, 1);
}
