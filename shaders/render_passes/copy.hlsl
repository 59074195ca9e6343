// Draws an image on a quad whose corners are given in clip space.

Texture2D g_buffer : register(t0, space0);
SamplerState g_buffer_sampler : register(s0, space1);

struct Varyings
{
    float4 position : SV_Position;
    float2 uv : TEXCOORD;
};

Varyings vs_main(float2 position : POSITION, float2 uv : TEXCOORD)
{
    Varyings output;
    output.position = float4(position, 0, 1);
    output.uv = uv;
    return output;
}

float4 ps_main(Varyings input) : SV_Target0
{
    return g_buffer.Sample(g_buffer_sampler, input.uv);
}
