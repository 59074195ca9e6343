// Occlusion dims the light that comes from all around, and leaves the lamp's alone.

Texture2D colors;
Texture2D normals;
Texture2D<float> occlusion;
bool plain;

float4 ps_main(float4 pixel : SV_Position) : SV_Target
{
    int2 texel = pixel.xy;
    float open = pow(occlusion[texel], 2.5);
    float3 lamp = float3(0.3, 0.26, 0.2) * saturate(dot(normals[texel].xyz, float3(-0.4, 0.8, 0.45)));
    float3 ambient = float3(0.52, 0.55, 0.6) * open;
    return float4(plain ? open.xxx : colors[texel].rgb * (ambient + lamp), 1);
}
