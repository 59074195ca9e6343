// A box for each instance.
#include "things.hlsli"

StructuredBuffer<Thing> houses;

Surface vs_main(float3 position : POSITION, float3 normal : NORMAL, uint instance : SV_InstanceID)
{
    return placed(houses[instance], position, normal, 0);
}

float4 ps_main(Surface input) : SV_Target
{
    float2 wall = float2(input.world.x + input.world.z, input.world.y) * 1.1;
    if (abs(input.normal.y) < 0.5 && wall.y > 1 && all(abs(frac(wall) - 0.45) < float2(0.17, 0.24)))
        input.color *= float3(0.25, 0.32, 0.42);  // a window
    return shaded(input);
}
