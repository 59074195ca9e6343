// No lighting here: only what the lighting will need. SV_Target numbers follow the pass's list of colour targets.
#include "../common/mesh.hlsli"

struct GBuffer
{
    float4 position : SV_Target0;
    float4 normal : SV_Target1;
    float4 color : SV_Target2;
};

GBuffer ps_main(Surface input)
{
    GBuffer output;
    output.position = float4(input.world, 1);  // w stays 0 where nothing is drawn
    output.normal = float4(normalize(input.normal), 0);
    output.color = float4(base_color(input), 1);
    return output;
}
