// Lights each pixel from the G-buffer. These inputs are the graph's images of the same names.
#include "../common/camera.hlsli"
#include "lamps.hlsli"

[[vk::input_attachment_index(0)]] SubpassInput g_position;
[[vk::input_attachment_index(1)]] SubpassInput g_normal;
[[vk::input_attachment_index(2)]] SubpassInput g_albedo;
int mode;

static const float AMBIENT = 0.012;

float4 ps_main() : SV_Target
{
    float4 world = g_position.SubpassLoad();
    float3 normal = g_normal.SubpassLoad().xyz, color = g_albedo.SubpassLoad().rgb;
    if (world.w == 0)
        return float4(0, 0, 0, 1);
    switch (mode)
    {
    case 2: return float4(saturate(world.xyz / float3(6, 1, 6)), 1);
    case 3: return float4(pow(saturate(0.5 + 0.5 * normal), 2.2), 1);
    case 4: return float4(color, 1);
    }

    uint count, stride;
    lamps.GetDimensions(count, stride);
    float3 to_eye = normalize(eye_position() - world.xyz), sum = AMBIENT * color;
    for (uint i = 0; i < count; i++)
    {
        float3 offset = lamps[i].position - world.xyz;
        float fade = 1 - length(offset) / lamps[i].reach;
        if (fade <= 0)
            continue;
        float3 to_lamp = normalize(offset);
        float gloss = pow(saturate(dot(normal, normalize(to_lamp + to_eye))), 64);
        sum += (color + gloss) * lamps[i].color * saturate(dot(normal, to_lamp)) * 7 * fade * fade * fade;
    }
    return float4(1 - exp(-sum), 1);
}
