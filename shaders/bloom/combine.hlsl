// The glow is added while both are still amounts of light. The tone curve comes after.

Texture2D picture;
Texture2D glow;
SamplerState linear_clamp;
float2 shares;

float4 ps_main(float2 uv : TEXCOORD) : SV_Target
{
    float3 light = shares.x * picture.Sample(linear_clamp, uv).rgb + shares.y * glow.Sample(linear_clamp, uv).rgb;
    return float4(1 - exp(-light), 1);
}
