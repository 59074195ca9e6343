// Shows the view to the rear with left and right swapped, as a mirror does, inside a pale frame.

Texture2D rear_color : register(t0);
SamplerState linear_clamp : register(s0);

float4 ps_main(float2 uv : TEXCOORD) : SV_Target
{
    float2 pixels_to_edge = min(uv, 1 - uv) / fwidth(uv);
    if (any(pixels_to_edge < 2))
        return float4(0.8, 0.8, 0.8, 1);
    return rear_color.SampleLevel(linear_clamp, float2(1 - uv.x, uv.y), 0);
}
