// Stores the distance to the lamp in place of depth, so that it means the same on all six faces.
#include "../common/mesh.hlsli"

float3 lamp;
float reach;

float ps_main(Surface input) : SV_Depth
{
    return distance(input.world, lamp) / reach;
}
