// Makes each label visible, for the window.
Texture2D color;
Texture2D<float> depth;
Texture2D normal;
Texture2D<uint> id;
cbuffer Choice { int mode; };

float4 ps_main(float4 position : SV_Position) : SV_Target
{
    int3 at = int3(position.xy, 0);
    uint object = id.Load(at);
    float3 shown = color.Load(at).rgb;
    if (mode == 2) shown = saturate(1.3 - depth.Load(at) / 14);
    if (mode == 3) shown = normal.Load(at).xyz * 0.5 + 0.5;
    if (mode == 4) shown = 0.55 + 0.45 * cos(object * 2.4 + float3(0, 2.1, 4.2));
    return float4(mode == 1 || object != 0 ? shown : 0, 1);
}
