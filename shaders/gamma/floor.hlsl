// The same light on the same wood, with and without regard for how colours are stored.
#include "../common/mesh.hlsli"

Texture2D as_stored;
Texture2D decoded;

cbuffer Lighting
{
    float4 lamps[6];       // position and power
    float corrected_from;  // a column of pixels
};

float3 encode_srgb(float3 color)
{
    return lerp(12.92 * color, 1.055 * pow(color, 1 / 2.4) - 0.055, step(0.0031308, color));
}

float4 ps_main(Surface input) : SV_Target
{
    float light = 0;
    for (int i = 0; i < 6; i++)
    {
        float3 offset = lamps[i].xyz - input.world;
        light += lamps[i].w * saturate(dot(input.normal, normalize(offset))) / dot(offset, offset);
    }

    float3 uncorrected = light * as_stored.Sample(wrapping, input.uv).rgb;
    float3 corrected = encode_srgb(light * decoded.Sample(wrapping, input.uv).rgb);
    return float4(input.position.x < corrected_from ? uncorrected : corrected, 1);
}
