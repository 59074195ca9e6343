// The sky as a surface of one roughness reflects it, when it is seen head on.
#include "baking.hlsli"

TextureCube sky;
float roughness;

float4 ps_main(float2 uv : TEXCOORD) : SV_Target
{
    float3 normal = direction_of(uv);
    if (roughness == 0)
        return sky.Sample(linear_clamp, normal);

    int samples = 256 * roughness;
    float a2 = pow(roughness, 4);
    float4 sum = 0;
    for (int i = 0; i < samples; i++)
    {
        float3 halfway = facet(i, samples, roughness), to_light = reflect(float3(0, 0, -1), halfway);
        float peak = halfway.z * halfway.z * (a2 - 1) + 1, density = a2 / (4 * PI * peak * peak);
        float mip = mip_covering(sky, 1 / (samples * density));
        float3 light = sky.SampleLevel(linear_clamp, around(normal, to_light), mip).rgb;
        sum += float4(light, 1) * saturate(to_light.z);
    }
    return sum / sum.a;
}
