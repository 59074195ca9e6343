// RG_ATTRIBUTE(world, normal) declares this function, for the acceleration structure that is bound as "world":
//
//     float4 world_normal(uint instance, uint primitive, float2 barycentrics)
//
// It gives the attribute "normal" of the mesh that was hit, interpolated, in the mesh's own space. Boxes give zeros.
#pragma once

float4 rg_interpolated(
    StructuredBuffer<uint> corners, StructuredBuffer<float4> values, uint instance, uint primitive, float2 at)
{
    uint first = corners[instance];
    if (first == 0) return 0;
    first += 3 * primitive;
    return values[corners[first]] * (1 - at.x - at.y) + values[corners[first + 1]] * at.x
        + values[corners[first + 2]] * at.y;
}

#define RG_ATTRIBUTE(structure, name) \
    StructuredBuffer<uint> rg_corners_for_##name##_of_##structure; \
    StructuredBuffer<float4> rg_values_for_##name##_of_##structure; \
    float4 structure##_##name(uint rg_instance, uint rg_primitive, float2 rg_at) { \
        return rg_interpolated(rg_corners_for_##name##_of_##structure, rg_values_for_##name##_of_##structure, \
            rg_instance, rg_primitive, rg_at); \
    }
