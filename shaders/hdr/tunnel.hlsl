// Point lamps whose light falls with the square of the distance. Nothing here limits the result to 1.
#include "../common/mesh.hlsli"

struct Lamp
{
    float3 position;
    float3 color;
};

StructuredBuffer<Lamp> lamps;

float4 ps_main(Surface input) : SV_Target
{
    // The tunnel is a box seen from inside. Its textures are laid on by position, so that they do not stretch.
    float3 normal = faceforward(input.normal, input.world - eye_position(), input.normal);
    input.uv = 0.6 * (abs(normal.x) > 0.5 ? input.world.zy : abs(normal.y) > 0.5 ? input.world.xz : input.world.xy);

    float3 light = 0.01;
    for (int i = 0; i < 3; i++)
    {
        float3 to_lamp = lamps[i].position - input.world;
        light += lamps[i].color * saturate(dot(normal, normalize(to_lamp))) / dot(to_lamp, to_lamp);
    }
    return float4(base_color(input) * light, 1);
}
