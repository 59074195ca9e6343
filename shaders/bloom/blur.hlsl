// One direction of a blur. Across and then down takes 18 samples, where the same square would take 81.

Texture2D source;
SamplerState linear_clamp;
float2 axis;
float2 rg_resolution;

static const float WEIGHTS[9] = { 1, 8, 28, 56, 70, 56, 28, 8, 1 };  // a row of Pascal's triangle: nearly a Gaussian

float4 ps_main(float2 uv : TEXCOORD) : SV_Target
{
    float4 sum = 0;
    for (int i = 0; i < 9; i++)
        sum += WEIGHTS[i] * source.Sample(linear_clamp, uv + (i - 4) * axis / rg_resolution);
    return sum / 256;
}
