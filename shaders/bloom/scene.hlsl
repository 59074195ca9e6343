// Lights the scene, and writes what is above 1 to a second target.
#include "../common/mesh.hlsli"

struct Lamp
{
    float3 position;
    float3 color;
};

StructuredBuffer<Lamp> lamps;
bool glows;

struct Targets
{
    float4 light : SV_Target0;
    float4 bright : SV_Target1;
};

Targets ps_main(Surface input)
{
    float3 received = 0;
    for (int i = 0; i < 3; i++)
    {
        float3 to_lamp = lamps[i].position - input.world;
        float facing = saturate(dot(normalize(input.normal), normalize(to_lamp)));
        received += 0.16 * lamps[i].color * facing / (0.5 + dot(to_lamp, to_lamp));
    }
    float3 light = base_color(input) * (glows ? 1 : received);

    Targets output;
    output.light = float4(light, 1);
    output.bright = float4(max(light - 1, 0), 1);
    return output;
}
