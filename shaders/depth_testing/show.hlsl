// Shows the graph's image "depth" in grey.

Texture2D<float> depth;

cbuffer Lens
{
    float near;
    float far;
    bool as_distance;
};

static const float WHITE_AT = 20;

float4 ps_main(float4 pixel : SV_Position) : SV_Target
{
    float stored = depth.Load(int3(pixel.xy, 0));
    float ahead = near * far / (far - stored * (far - near));  // undoes the projection
    float grey = as_distance ? ahead / WHITE_AT : stored;
    return float4(pow(grey, 2.2).xxx, 1);  // the target is sRGB
}
