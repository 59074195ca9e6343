// One part of a model. Its colour is the product of the material's, the texture's and the vertices'.
#include "../common/daylight.hlsli"

cbuffer Model
{
    float4x4 turntable;
    bool show_normals;
};

cbuffer Part
{
    float4x4 transform;
    float4 base_color;
};

Texture2D albedo;
SamplerState wrapping;

struct Varyings
{
    float4 position : SV_Position;
    float3 world : WORLD;
    float3 normal : NORMAL;
    float2 uv : TEXCOORD;
    float4 color : COLOR;
};

Varyings vs_main(float3 position : POSITION, float3 normal : NORMAL, float2 uv : TEXCOORD, float4 color : COLOR)
{
    // The matrix of cofactors turns a normal as the triangle's own edges turn it, even if the part is mirrored.
    float4x4 model = mul(turntable, transform);
    float3x3 m = (float3x3)model;
    float3x3 cofactors = float3x3(cross(m[1], m[2]), cross(m[2], m[0]), cross(m[0], m[1]));

    Varyings output;
    output.world = mul(model, float4(position, 1)).xyz;
    output.position = to_clip(output.world);
    output.normal = normalize(mul(cofactors, normal));
    output.uv = uv;
    output.color = color * base_color;
    return output;
}

float4 ps_main(Varyings input, bool front : SV_IsFrontFace) : SV_Target
{
    float4 color = input.color * albedo.Sample(wrapping, input.uv);
    if (color.a < 0.1)
        discard;
    float3 normal = normalize(front ? input.normal : -input.normal);
    return float4(show_normals ? pow(saturate(0.5 + 0.5 * normal), 2.2) : daylight(color.rgb, input.world, normal), 1);
}
