// Records each pixel's colour, and its position and normal as the camera sees them.
#include "../common/mesh.hlsli"

struct Targets
{
    float4 color : SV_Target0;
    float4 position : SV_Target1;
    float4 normal : SV_Target2;
};

Targets ps_main(Surface input, bool outside : SV_IsFrontFace)
{
    Targets output;
    output.color = float4(base_color(input), 1);
    output.position = mul(view, float4(input.world, 1));
    output.normal = mul(view, float4(normalize(outside ? input.normal : -input.normal), 0));
    return output;
}
