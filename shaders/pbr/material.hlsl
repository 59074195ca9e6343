// With the sums baked, the light of the whole sky takes three samples.
#include "../common/mesh.hlsli"

TextureCube matt;
TextureCube glossy;
Texture2D<float2> response;
SamplerState linear_clamp;

cbuffer Material
{
    float metal;
    float roughness;
    float last_mip;
};

float4 ps_main(Surface input) : SV_Target
{
    float3 normal = normalize(input.normal), to_eye = normalize(eye_position() - input.world);

    // A metal mirrors in its own colour. Anything else mirrors 4% in white, and scatters the rest in its colour.
    float2 terms = response.Sample(linear_clamp, float2(dot(normal, to_eye), roughness));
    float3 head_on = lerp(0.04, tint, metal), mirrored = head_on * terms.x + terms.y;
    mirrored *= 1 + head_on * (1 / (terms.x + terms.y) - 1);  // the table misses light that bounces between facets
    float3 scattered = (1 - mirrored) * (1 - metal) * tint;

    float3 reflection = glossy.SampleLevel(linear_clamp, reflect(-to_eye, normal), roughness * last_mip).rgb;
    return float4(mirrored * reflection + scattered * matt.Sample(linear_clamp, normal).rgb, 1);
}
