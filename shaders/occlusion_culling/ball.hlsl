// Instance n is the nth ball that survived. Its number is its index plus 1, since 0 stands for no ball.
#include "things.hlsli"

StructuredBuffer<Thing> balls;
StructuredBuffer<uint> visible;
uint picked;
float enlarged;

Surface vs_main(float3 position : POSITION, float3 normal : NORMAL, uint instance : SV_InstanceID)
{
    uint index = visible[instance];
    return placed(balls[index], enlarged * position, normal, index + 1);
}

float4 ps_main(Surface input, out uint number : SV_Target1) : SV_Target0
{
    number = input.number;
    return input.number == picked ? float4(1, 1, 1, 1) : shaded(input);
}
