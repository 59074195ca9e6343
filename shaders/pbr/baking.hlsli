// What the bakes share: the direction of a cube's texel, and well-spread directions around it.
#pragma once

static const float PI = 3.14159265;

float4x4 face;
SamplerState linear_clamp;

float3 direction_of(float2 uv)
{
    return normalize(mul(float3(2 * uv.x - 1, 1 - 2 * uv.y, -1), (float3x3)face));
}

// Sample i of `count` on a spiral round z, each for an equal share of the mirror facets of a GGX surface.
// At a roughness of 1 they are spread by the cosine, which is also how a matt surface gathers light.
float3 facet(int i, int count, float roughness)
{
    float share = (i + 0.5) / count, angle = 2.399963 * i;
    float cos2 = (1 - share) / (1 + (pow(roughness, 4) - 1) * share);
    return float3(sqrt(saturate(1 - cos2)) * float2(cos(angle), sin(angle)), sqrt(cos2));
}

float3 around(float3 axis, float3 local)
{
    float3 side = normalize(cross(axis, abs(axis.y) < 0.99 ? float3(0, 1, 0) : float3(1, 0, 0)));
    return mul(local, float3x3(side, cross(axis, side), axis));
}

// The mip of a cube whose texels cover a solid angle. With it, a few samples see the sky between them too.
float mip_covering(TextureCube cube, float solid_angle)
{
    float2 size;
    cube.GetDimensions(size.x, size.y);
    return 0.5 * log2(solid_angle * 6 * size.x * size.y / (4 * PI)) + 0.5;
}
