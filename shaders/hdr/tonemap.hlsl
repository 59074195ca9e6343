// From any amount of light to 0..1. The target's sRGB format does the encoding.

Texture2D light;
Texture2D<float> brightness;
SamplerState linear_clamp;
int mode;

float3 curve(float3 x)
{
    switch (mode)
    {
    case 2: return x / (1 + x);
    case 3: return 1 - exp(-x);
    case 4: return x * (2.51 * x + 0.03) / (x * (2.43 * x + 0.59) + 0.14);  // Narkowicz's fit
    }
    return x;
}

float4 ps_main(float2 uv : TEXCOORD) : SV_Target
{
    float exposure = exp2(-2.5 - brightness.SampleLevel(linear_clamp, uv, 6));
    return float4(curve(exposure * light.Sample(linear_clamp, uv).rgb), 1);
}
