// Lighting in tangent space, where x is the texture's right, y its top and z points out of the surface.
#include "../common/camera.hlsli"

cbuffer Wall
{
    float4x4 model;
    float3 tint;
    float relief;
};

float3 lamp;
int mode;

Texture2D albedo;
Texture2D normals;
Texture2D<float> heights;
SamplerState wrapping;

static const float3 LAMPLIGHT = float3(2.2, 1.8, 1.3), AMBIENT = float3(0.03, 0.04, 0.07);
static const int STEPS = 16;

struct Varyings
{
    float4 position : SV_Position;
    float2 uv : TEXCOORD;
    float3 to_lamp : TO_LAMP;
    float3 to_eye : TO_EYE;
};

Varyings vs_main(float3 position : POSITION, float3 normal : NORMAL, float4 tangent : TANGENT, float2 uv : TEXCOORD)
{
    float3 world = mul(model, float4(position, 1)).xyz;
    float3 outward = mul((float3x3)model, normal), right = mul((float3x3)model, tangent.xyz);
    float3x3 to_tangent_space = float3x3(right, cross(outward, right) * tangent.w, outward);

    Varyings output;
    output.position = to_clip(world);
    output.uv = uv;
    output.to_lamp = mul(to_tangent_space, lamp - world);
    output.to_eye = mul(to_tangent_space, eye_position() - world);
    return output;
}

float depth_at(float2 uv)
{
    return 1 - heights.SampleLevel(wrapping, uv, 0);
}

// Follows the ray down until it is under the surface, then finds the crossing within the last step.
float march(float2 uv, float2 slide)
{
    float above = depth_at(uv);
    for (int i = 1; i <= STEPS; i++)
    {
        float gap = depth_at(uv + slide * i / STEPS) - float(i) / STEPS;
        if (gap < 0)
            return (i - gap / (gap - above)) / STEPS;
        above = gap;
    }
    return 1;
}

float4 ps_main(Varyings input) : SV_Target
{
    float3 to_eye = normalize(input.to_eye), to_lamp = normalize(input.to_lamp);

    // How far the uv moves while the ray sinks through the whole relief. v runs down, and y up.
    float2 slide = relief * float2(-to_eye.x, to_eye.y) / max(to_eye.z, 0.2), uv = input.uv;
    if (mode == 3)
        uv += slide * depth_at(uv);
    if (mode == 4)
        uv += slide * march(uv, slide);

    // The moved uv jumps at the edges of bricks, so the mip is chosen from the smooth one.
    float2 across = ddx(input.uv), down = ddy(input.uv);
    float3 color = tint * albedo.SampleGrad(wrapping, uv, across, down).rgb;
    float3 normal = mode == 1 ? float3(0, 0, 1) : normalize(normals.SampleGrad(wrapping, uv, across, down).xyz * 2 - 1);

    float gloss = 0.1 * pow(saturate(dot(normal, normalize(to_lamp + to_eye))), 30);
    float3 light = LAMPLIGHT * saturate(dot(normal, to_lamp)) / (0.6 + dot(input.to_lamp, input.to_lamp));
    return float4(color * AMBIENT + (color + gloss) * light, 1);
}
