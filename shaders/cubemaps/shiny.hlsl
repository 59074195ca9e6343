// Chrome and glass. Both show only the sky, and the glass bends a ray only where it enters.
#include "../common/mesh.hlsli"

TextureCube environment;
SamplerState linear_clamp;
int mode;

static const float GLASS_INDEX = 1.52;

float4 ps_main(Surface input) : SV_Target
{
    float3 normal = normalize(input.normal), ray = normalize(input.world - eye_position());
    float3 reflected = environment.Sample(linear_clamp, reflect(ray, normal)).rgb;
    float3 refracted = environment.Sample(linear_clamp, refract(ray, normal, 1 / GLASS_INDEX)).rgb;

    // Glass reflects more at a glancing angle.
    float fresnel = lerp(0.1, 1, pow(1 - saturate(dot(-ray, normal)), 3));
    return float4(lerp(refracted, reflected, mode == 1 ? 1 : mode == 2 ? 0 : fresnel), 1);
}
