// The vertex shader runs for each corner. What it returns is blended across the triangle for the pixel shader.

struct Varyings
{
    float4 position : SV_Position;
    float3 color : COLOR;
};

Varyings vs_main(float2 position : POSITION, float3 color : COLOR)
{
    Varyings output;
    output.position = float4(position, 0, 1);
    output.color = color;
    return output;
}

float4 ps_main(Varyings input) : SV_Target
{
    return float4(input.color, 1);
}
