// How much of a white sky a surface mirrors, by the cosine of the view (u) and the roughness (v).
// The answer is `x * head_on + y`, where `head_on` is the colour that the material reflects straight back.
#include "baking.hlsli"

static const int SAMPLES = 256;

// Smith's share of the facets that their neighbours do not hide, from a direction with this cosine.
float unhidden(float cosine, float roughness)
{
    return 2 * cosine / (cosine + sqrt(lerp(cosine * cosine, 1, pow(roughness, 4))));
}

float2 ps_main(float2 uv : TEXCOORD) : SV_Target
{
    float3 to_eye = float3(sqrt(1 - uv.x * uv.x), 0, uv.x);
    float2 sum = 0;
    for (int i = 0; i < SAMPLES; i++)
    {
        float3 halfway = facet(i, SAMPLES, uv.y), to_light = reflect(-to_eye, halfway);
        float facing = saturate(dot(to_eye, halfway)), fresnel = pow(1 - facing, 5);
        float seen = unhidden(to_eye.z, uv.y) * unhidden(saturate(to_light.z), uv.y);
        sum += float2(1 - fresnel, fresnel) * seen * facing / (halfway.z * to_eye.z);
    }
    return sum / SAMPLES;
}
