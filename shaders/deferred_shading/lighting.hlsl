// Lights each pixel from the G-buffer. These textures are the graph's images of the same names.
#include "../common/camera.hlsli"
#include "lamps.hlsli"

Texture2D g_position;
Texture2D g_normal;
Texture2D g_albedo;
int mode;

static const float AMBIENT = 0.012;

float4 ps_main(float4 pixel : SV_Position) : SV_Target
{
    int3 texel = int3(pixel.xy, 0);
    float4 world = g_position.Load(texel);
    float3 normal = g_normal.Load(texel).xyz, color = g_albedo.Load(texel).rgb;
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
