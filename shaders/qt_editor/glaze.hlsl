// One material under one lamp, with everything that the sliders change in one block.
#include "../common/mesh.hlsli"

cbuffer Sliders
{
    float3 to_light;
    float gloss;
};

float4 ps_main(Surface input) : SV_Target
{
    float3 color = base_color(input), normal = normalize(input.normal);
    float3 halfway = normalize(to_light + normalize(eye_position() - input.world));
    float highlight = gloss * pow(saturate(dot(normal, halfway)), exp2(2 + 7 * gloss));
    float3 sky = lerp(float3(0.03, 0.025, 0.02), float3(0.13, 0.15, 0.2), 0.5 + 0.5 * normal.y);
    return float4(color * sky + (color + 1.5 * highlight) * saturate(dot(normal, to_light)), 1);
}
