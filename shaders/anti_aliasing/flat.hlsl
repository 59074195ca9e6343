// Nothing here knows how many samples the target has.

float4x4 transform;

struct Varyings
{
    float4 position : SV_Position;
    nointerpolation float3 color : COLOR;
};

Varyings vs_main(float2 position : POSITION, float3 color : COLOR)
{
    Varyings output;
    output.position = mul(transform, float4(position, 0, 1));
    output.color = color;
    return output;
}

float4 ps_main(Varyings input) : SV_Target
{
    return float4(input.color, 1);
}
