// Tinted glass in a solid frame. The pipeline's blend state says what the alpha does.
#include "../common/mesh.hlsli"

static const float OPACITY = 0.55;

float4 ps_main(Surface input) : SV_Target
{
    bool frame = any(abs(input.uv - 0.5) > 0.475);
    return frame ? float4(0.3 * tint, 1) : float4(tint, OPACITY);
}
