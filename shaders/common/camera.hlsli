#pragma once

cbuffer Camera
{
    float4x4 view;
    float4x4 projection;
};

float4 to_clip(float3 world)
{
    return mul(projection, mul(view, float4(world, 1)));
}

// The view matrix only turns and moves, so its rotation is undone by multiplying from the other side.
float3 eye_position()
{
    return -mul(mul(view, float4(0, 0, 0, 1)).xyz, (float3x3)view);
}

// The direction in the world that is seen at a point of the screen.
float3 ray_through(float2 uv)
{
    float2 slope = float2(2 * uv.x - 1, 1 - 2 * uv.y) / float2(projection[0][0], projection[1][1]);
    return normalize(mul(float3(slope, -1), (float3x3)view));
}
