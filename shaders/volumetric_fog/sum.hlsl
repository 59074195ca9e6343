// One thread for each ray. Each slice gets the light gathered up to its far side, and in alpha the share that gets through.
#include "slices.hlsli"

Texture3D<float4> cells;
RWTexture3D<float4> fog;

[numthreads(8, 8, 1)]
void cs_main(uint3 thread : SV_DispatchThreadID)
{
    uint3 size;
    fog.GetDimensions(size.x, size.y, size.z);
    if (any(thread.xy >= size.xy))
        return;

    float4 sum = float4(0, 0, 0, 1);
    for (uint z = 0; z < size.z; z++)
    {
        float4 cell = cells[uint3(thread.xy, z)];
        float through = exp(-cell.a * (distance_at((z + 1.0) / size.z) - distance_at(float(z) / size.z)));
        sum = float4(sum.rgb + sum.a * (1 - through) * cell.rgb, sum.a * through);
        fog[uint3(thread.xy, z)] = sum;
    }
}
