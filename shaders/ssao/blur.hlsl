// The mean of 4x4 pixels, which holds each turn of the probes once. A sample on a corner covers four of them.

Texture2D<float> noisy;
SamplerState linear_clamp;
float2 rg_resolution;

float ps_main(float2 uv : TEXCOORD) : SV_Target
{
    float sum = 0;
    for (int i = 0; i < 4; i++)
        sum += noisy.Sample(linear_clamp, uv + (2 * float2(i % 2, i / 2) - 1.5) / rg_resolution);
    return sum / 4;
}
