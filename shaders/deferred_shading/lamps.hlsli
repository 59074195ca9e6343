#pragma once

struct Lamp
{
    float3 position;
    float reach;
    float3 color;
};

StructuredBuffer<Lamp> lamps;
