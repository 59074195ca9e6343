// Coloured by height. The vertices arrive in world space, already moved.
#include "../common/daylight.hlsli"

struct Varyings
{
    float4 position : SV_Position;
    float3 world : WORLD;
    float3 normal : NORMAL;
};

Varyings vs_main(float3 position : POSITION, float3 normal : NORMAL)
{
    Varyings output;
    output.position = to_clip(position);
    output.world = position;
    output.normal = normal;
    return output;
}

float4 ps_main(Varyings input) : SV_Target
{
    float3 color = lerp(float3(0.01, 0.07, 0.42), float3(0.03, 0.6, 0.62), smoothstep(-0.15, 0.12, input.world.y));
    color = lerp(color, float3(0.85, 0.95, 0.9), smoothstep(0.08, 0.28, input.world.y));
    return float4(daylight(color, input.world, normalize(input.normal)), 1);
}
