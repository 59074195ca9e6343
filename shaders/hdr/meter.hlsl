// Brightness in photographic stops. In an average of these, one small lamp does not outweigh the whole room.

Texture2D light;
SamplerState linear_clamp;

float ps_main(float2 uv : TEXCOORD) : SV_Target
{
    return log2(0.001 + dot(light.Sample(linear_clamp, uv).rgb, float3(0.2126, 0.7152, 0.0722)));
}
