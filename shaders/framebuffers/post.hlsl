// Effects on a finished picture. Nothing binds `scene_color`, so it is the graph's image of that name.

Texture2D scene_color : register(t0);
SamplerState linear_clamp : register(s0);

cbuffer Effect : register(b0)
{
    int mode;
    bool split;
};

static const float3x3 SHARPEN = { -1, -1, -1,   -1,  9, -1,   -1, -1, -1 };
static const float3x3 BLUR    = {  1,  2,  1,    2,  4,  2,    1,  2,  1 };
static const float3x3 EDGES   = {  1,  1,  1,    1, -8,  1,    1,  1,  1 };
static const float3x3 EMBOSS  = { -2, -1,  0,   -1,  1,  1,    0,  1,  2 };
static const float3x3 SOBEL_X = { -1,  0,  1,   -2,  0,  2,   -1,  0,  1 };
static const float3x3 SOBEL_Y = { -1, -2, -1,    0,  0,  0,    1,  2,  1 };

struct Varyings
{
    float4 position : SV_Position;
    float2 uv : TEXCOORD;
};

// One triangle that covers the screen, made from the vertex index alone. Without it, a fullscreen pass uses its own.
Varyings vs_main(uint vertex : SV_VertexID)
{
    Varyings output;
    output.uv = float2(vertex & 2, (vertex & 1) * 2);
    output.position = float4(output.uv.x * 2 - 1, 1 - output.uv.y * 2, 0, 1);
    return output;
}

// The weighted sum of a texel and its eight neighbours. Row 0 of the weights is the row above.
float3 convolve(float2 uv, float3x3 weights)
{
    float2 size;
    scene_color.GetDimensions(size.x, size.y);
    float3 sum = 0;
    for (int row = 0; row < 3; row++)
        for (int column = 0; column < 3; column++)
        {
            float2 neighbor = uv + float2(column - 1, row - 1) / size;
            sum += weights[row][column] * scene_color.SampleLevel(linear_clamp, neighbor, 0).rgb;
        }
    return sum;
}

float3 effect(float2 uv, float3 color)
{
    switch (mode)
    {
    case 2: return 1 - color;
    case 3: return dot(color, float3(0.2126, 0.7152, 0.0722)).xxx;
    case 4: return convolve(uv, SHARPEN);
    case 5: return convolve(uv, BLUR) / 16;
    case 6: return convolve(uv, EDGES);
    case 7: return convolve(uv, EMBOSS);
    case 8:
        float3 across = convolve(uv, SOBEL_X), down = convolve(uv, SOBEL_Y);
        return sqrt(across * across + down * down);
    }
    return color;
}

float4 ps_main(Varyings input) : SV_Target
{
    float3 color = scene_color.Sample(linear_clamp, input.uv).rgb;
    if (!split || input.uv.x < 0.5)
        color = effect(input.uv, color);
    return float4(color, 1);
}
