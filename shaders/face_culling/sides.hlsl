// A colour for each side of a triangle, and holes to see the far side through.
#include "../common/mesh.hlsli"
#include "../common/daylight.hlsli"

float2 holes;  // across and down

static const float3 FRONT = float3(0.02, 0.5, 0.5);
static const float3 BACK = float3(1, 0.42, 0.04);

float4 ps_main(Surface input, bool front : SV_IsFrontFace) : SV_Target
{
    if (length(frac(input.uv * holes) - 0.5) < 0.38)
        discard;
    float3 normal = normalize(input.normal);
    normal = faceforward(normal, input.world - eye_position(), normal);
    return float4(daylight(front ? FRONT : BACK, input.world, normal), 1);
}
