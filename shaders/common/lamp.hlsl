// A mesh that glows: white in the middle, and its tint at the rim.
#include "mesh.hlsli"

float4 ps_main(Surface input) : SV_Target
{
    float facing = saturate(dot(normalize(input.normal), normalize(eye_position() - input.world)));
    return float4(tint + 0.7 * pow(facing, 4), 1);
}
