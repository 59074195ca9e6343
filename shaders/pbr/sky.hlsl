// One face of the sky as amounts of light. The picture stops at white, so its brightest parts are raised again.
#include "baking.hlsli"

TextureCube photo;
bool furnace;

float4 ps_main(float2 uv : TEXCOORD) : SV_Target
{
    float3 turned = direction_of(uv) * float3(-1, 1, -1);  // which puts the sun behind the viewer
    float3 color = photo.SampleLevel(linear_clamp, turned, 0).rgb;
    return float4(furnace ? 1 : color / (1.02 - color.g), 1);
}
