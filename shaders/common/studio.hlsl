// A dark backdrop that is lighter in the middle, for a fullscreen pass.

float4 ps_main(float2 uv : TEXCOORD) : SV_Target
{
    float2 offset = uv - float2(0.5, 0.45);
    return float4(lerp(float3(0.006, 0.008, 0.016), float3(0.05, 0.07, 0.12), exp(-6 * dot(offset, offset))), 1);
}
