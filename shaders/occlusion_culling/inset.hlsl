// The map, in a dark frame.

Texture2D map;
SamplerState smooth;

float4 ps_main(float2 uv : TEXCOORD) : SV_Target
{
    bool frame = any(min(uv, 1 - uv) < fwidth(uv));
    return frame ? float4(0.02, 0.02, 0.03, 1) : map.SampleLevel(smooth, uv, 0);
}
