// A point is lit if it is no farther from the lamp than what the cube holds in its direction.
#include "../common/mesh.hlsli"

TextureCube<float> distances;
SamplerComparisonState nearer;
SamplerState nearest;

cbuffer Lamp
{
    float3 lamp;
    float reach;
    int mode;
};

static const float3 LAMPLIGHT = float3(13, 9, 5.2), AMBIENT = float3(0.02, 0.03, 0.06);

float exposure(float3 from_lamp, float3 nudge)
{
    return distances.SampleCmpLevelZero(nearer, normalize(from_lamp) + nudge, length(from_lamp) / reach);
}

// The mean of eight comparisons, towards the corners of a tiny cube.
float blurred_exposure(float3 from_lamp)
{
    float sum = 0;
    for (int i = 0; i < 8; i++)
        sum += exposure(from_lamp, 0.01 * (float3(i & 1, (i >> 1) & 1, i >> 2) - 0.5));
    return sum / 8;
}

float4 ps_main(Surface input, bool front : SV_IsFrontFace) : SV_Target
{
    float3 normal = normalize(front ? input.normal : -input.normal);  // the room is a cube seen from inside
    float3 from_lamp = input.world - lamp;
    if (mode == 3)
        return float4(pow(distances.Sample(nearest, from_lamp), 1.5).xxx, 1);

    // `depth_bias` does not apply to a depth that a shader writes. Instead, test a point just off the surface.
    float3 lifted = from_lamp + 0.035 * normal;
    float exposed = mode == 1 ? blurred_exposure(lifted) : exposure(lifted, 0);

    float facing = saturate(dot(normal, -normalize(from_lamp)));
    float3 light = AMBIENT + LAMPLIGHT * (0.06 + facing * exposed) / (1 + dot(from_lamp, from_lamp));
    return float4(1 - exp(-1.5 * base_color(input) * light), 1);
}
