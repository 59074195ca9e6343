// The vertex stage that most lessons share: it places a mesh, and hands on its surface in world space.
#pragma once
#include "camera.hlsli"

cbuffer Object
{
    float4x4 model;
    float3 tint;
};

Texture2D albedo;
SamplerState wrapping;

struct Surface
{
    float4 position : SV_Position;
    float3 world : WORLD;
    float3 normal : NORMAL;
    float2 uv : TEXCOORD;
};

Surface vs_main(float3 position : POSITION, float3 normal : NORMAL, float2 uv : TEXCOORD)
{
    // Normals turn by the matrix of cofactors, which keeps them upright on a shape that is stretched.
    float3x3 m = (float3x3)model;
    float3x3 cofactors = float3x3(cross(m[1], m[2]), cross(m[2], m[0]), cross(m[0], m[1]));

    Surface output;
    output.world = mul(model, float4(position, 1)).xyz;
    output.position = to_clip(output.world);
    output.normal = normalize(mul(cofactors, normal));
    output.uv = uv;
    return output;
}

float3 base_color(Surface surface)
{
    return albedo.Sample(wrapping, surface.uv).rgb * tint;
}
