// Depth as the sun sees it. That needs no pixel shader.

float4x4 sun_space;
float4x4 model;

float4 vs_main(float3 position : POSITION) : SV_Position
{
    return mul(sun_space, mul(model, float4(position, 1)));
}
