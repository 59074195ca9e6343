// Shows the view to the rear with left and right swapped, as a mirror does.

Texture2D rear_color : register(t0);
SamplerState linear_clamp : register(s0);

float4 ps_main(float2 uv : TEXCOORD) : SV_Target
{
    return rear_color.Sample(linear_clamp, float2(1 - uv.x, uv.y));
}
