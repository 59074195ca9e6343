// Plain outdoor light, for the lessons that are about something else. Colours are linear.
#pragma once
#include "camera.hlsli"

static const float3 TO_SUN = float3(-0.48, 0.64, 0.6);
static const float3 SUNLIGHT = float3(1, 0.88, 0.7);
static const float3 HORIZON = float3(0.72, 0.78, 0.85);
static const float3 ZENITH = float3(0.08, 0.26, 0.72);

float3 sky(float3 direction)
{
    return lerp(ZENITH, HORIZON, exp(-6 * max(direction.y, 0)));
}

// `exposed` is how much of the sun the point sees.
float3 daylight(float3 color, float3 world, float3 normal, float3 to_sun, float exposed)
{
    float3 to_eye = normalize(eye_position() - world);
    float3 ambient = lerp(float3(0.16, 0.13, 0.11), float3(0.2, 0.26, 0.38), 0.5 + 0.5 * normal.y);
    float gloss = 0.6 * pow(saturate(dot(normal, normalize(to_sun + to_eye))), 80);
    float rim = 0.12 * pow(1 - saturate(dot(normal, to_eye)), 4);
    return color * ambient + rim * HORIZON + (color + gloss) * SUNLIGHT * saturate(dot(normal, to_sun)) * exposed;
}

float3 daylight(float3 color, float3 world, float3 normal)
{
    return daylight(color, world, normal, TO_SUN, 1);
}

float3 haze(float3 color, float3 world)
{
    return lerp(HORIZON, color, exp(-pow(distance(world, eye_position()) / 36, 3)));
}
