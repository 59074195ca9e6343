// One triangle over the screen at depth 1: the depth of a pixel that nothing was drawn on.
#include "../common/camera.hlsli"

TextureCube environment;
SamplerState linear_clamp;

struct Varyings
{
    float4 position : SV_Position;
    float2 uv : TEXCOORD;
};

Varyings vs_main(uint vertex : SV_VertexID)
{
    Varyings output;
    output.uv = float2(vertex & 2, (vertex & 1) * 2);
    output.position = float4(output.uv.x * 2 - 1, 1 - output.uv.y * 2, 1, 1);
    return output;
}

float4 ps_main(Varyings input) : SV_Target
{
    return environment.Sample(linear_clamp, ray_through(input.uv));
}
