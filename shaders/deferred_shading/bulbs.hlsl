// A small ball at each lamp, in one instanced draw.
#include "../common/camera.hlsli"
#include "lamps.hlsli"

struct Varyings
{
    float4 position : SV_Position;
    float3 color : COLOR;
};

Varyings vs_main(float3 position : POSITION, uint instance : SV_InstanceID)
{
    Varyings output;
    output.position = to_clip(lamps[instance].position + position);
    output.color = lamps[instance].color + 0.3;
    return output;
}

float4 ps_main(Varyings input) : SV_Target
{
    return float4(input.color, 1);
}
