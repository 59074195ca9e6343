// The picture, and beside it a lens that shows the ringed part with each pixel as a square.

Texture2D picture;
float2 rg_resolution;  // the library fills this in

static const float ZOOM = 8;
static const float2 SUBJECT = float2(0.41, 0.34), LENS = float2(0.76, 0.5);

float3 ring(float3 color, float from_center, float radius)
{
    return lerp(color, 0.8, saturate(0.5 + 0.003 * rg_resolution.y - abs(from_center - radius)));
}

float4 ps_main(float4 position : SV_Position) : SV_Target
{
    float2 pixel = position.xy, subject = floor(SUBJECT * rg_resolution), lens = floor(LENS * rg_resolution);
    float radius = 0.2 * rg_resolution.x;
    float2 source = distance(pixel, lens) < radius ? subject + (pixel - lens) / ZOOM : pixel;
    float3 color = picture.Load(int3(source, 0)).rgb;
    color = ring(color, distance(pixel, lens), radius);
    return float4(ring(color, distance(pixel, subject), radius / ZOOM), 1);
}
