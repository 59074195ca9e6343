// Each surface, and the sky, behind the fog that lies before it.
#include "../common/camera.hlsli"
#include "slices.hlsli"

static const float3 SKY = float3(0.2, 0.3, 0.5);

Texture2D lit;
Texture2D<float> depth;
Texture3D<float4> fog;
SamplerState smooth;
bool surfaces;

float4 ps_main(float2 uv : TEXCOORD, float4 pixel : SV_Position) : SV_Target
{
    float z = depth[uint2(pixel.xy)];
    float ahead = projection[2][3] / (z + projection[2][2]);
    float away = ahead / -mul((float3x3)view, ray_through(uv)).z;

    uint3 size;
    fog.GetDimensions(size.x, size.y, size.z);
    float4 before = fog.SampleLevel(smooth, float3(uv, w_at(away) - 0.5 / size.z), 0);  // a slice holds its far side
    float3 behind = z < 1 ? lit[uint2(pixel.xy)].rgb : SKY;
    return float4(1 - exp(-1.5 * (before.rgb + before.a * (surfaces ? behind : 0))), 1);
}
