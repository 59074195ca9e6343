// Flat squares go in. The hull stage decides how finely to cut each, and the domain stage lifts the new vertices.
#include "../common/daylight.hlsli"

cbuffer Terrain
{
    float extent;  // the width of the land
    float detail;  // how many pieces an edge gets when it is as far away as it is long
    float show_levels;
};
Texture2D heights;
SamplerState smooth;

struct Corner
{
    float3 world : WORLD;
};

struct Levels
{
    float edges[4] : SV_TessFactor;
    float inside[2] : SV_InsideTessFactor;
};

struct Varyings
{
    float4 position : SV_Position;
    float3 world : WORLD;
    float level : LEVEL;
};

float height_at(float2 place)
{
    return heights.SampleLevel(smooth, place / extent + 0.5, 0).r;
}

Corner vs_main(float3 position : POSITION)
{
    Corner output;
    output.world = float3(position.x, height_at(position.xz), position.z);
    return output;
}

// It depends on the edge alone, so the two patches that share an edge agree, and no crack opens between them.
float level_of(float3 a, float3 b)
{
    return clamp(detail * distance(a.xz, b.xz) / distance((a + b) / 2, eye_position()), 1, 63);
}

Levels choose_levels(InputPatch<Corner, 4> corners)
{
    Levels levels;
    levels.edges[0] = level_of(corners[0].world, corners[3].world);  // where u is 0
    levels.edges[1] = level_of(corners[0].world, corners[1].world);  // v is 0
    levels.edges[2] = level_of(corners[1].world, corners[2].world);  // u is 1
    levels.edges[3] = level_of(corners[3].world, corners[2].world);  // v is 1
    levels.inside[0] = (levels.edges[1] + levels.edges[3]) / 2;
    levels.inside[1] = (levels.edges[0] + levels.edges[2]) / 2;
    return levels;
}

// Fractional levels let new vertices slide in as the camera nears. "triangle_cw" keeps the winding of the patch.
[domain("quad")]
[partitioning("fractional_odd")]
[outputtopology("triangle_cw")]
[outputcontrolpoints(4)]
[patchconstantfunc("choose_levels")]
Corner hs_main(InputPatch<Corner, 4> corners, uint index : SV_OutputControlPointID)
{
    return corners[index];
}

[domain("quad")]
Varyings ds_main(Levels levels, float2 uv : SV_DomainLocation, const OutputPatch<Corner, 4> corners)
{
    float3 near = lerp(corners[0].world, corners[1].world, uv.x);
    float3 far = lerp(corners[3].world, corners[2].world, uv.x);
    Varyings output;
    output.world = lerp(near, far, uv.y);
    output.world.y = height_at(output.world.xz);
    output.position = to_clip(output.world);
    output.level = (levels.inside[0] + levels.inside[1]) / 2;
    return output;
}

float4 ps_main(Varyings input) : SV_Target
{
    float2 place = input.world.xz, across = float2(0.06, 0);
    float3 normal = normalize(float3(
        height_at(place - across) - height_at(place + across),
        2 * across.x,
        height_at(place - across.yx) - height_at(place + across.yx)));

    float3 color = lerp(float3(0.2, 0.15, 0.11), float3(0.07, 0.17, 0.03), smoothstep(0.72, 0.86, normal.y));
    color = lerp(color, float3(0.85, 0.87, 0.9), smoothstep(3.3, 3.6, input.world.y + normal.y - 0.3));
    float3 heat = 0.25 + 0.25 * cos(1.4 * log2(input.level) + float3(0.6, 2.7, 4.8));
    color = lerp(color, heat, show_levels);
    float3 light = 0.35 * sky(normal) + 1.2 * SUNLIGHT * saturate(dot(normal, normalize(float3(-0.7, 0.5, 0.2))));
    return float4(haze(color * light, input.world), 1);
}
