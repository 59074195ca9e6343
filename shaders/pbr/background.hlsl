#include "../common/camera.hlsli"

TextureCube shown;
SamplerState linear_clamp;

float4 ps_main(float2 uv : TEXCOORD) : SV_Target
{
    return shown.SampleLevel(linear_clamp, ray_through(uv), 0);
}
