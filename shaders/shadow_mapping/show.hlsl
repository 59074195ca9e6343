// The shadow map, in the middle of the screen: black is near the sun.

Texture2D<float> shadow_map;
float2 rg_resolution;

float4 ps_main(float4 pixel : SV_Position) : SV_Target
{
    float2 uv = (pixel.xy - rg_resolution / 2) / rg_resolution.y + 0.5, size;
    if (any(uv != saturate(uv)))
        return float4(0.01, 0.01, 0.02, 1);
    shadow_map.GetDimensions(size.x, size.y);
    return float4(pow(shadow_map.Load(int3(uv * size, 0)), 2.2).xxx, 1);
}
