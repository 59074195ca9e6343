// RG_ATTRIBUTE(world, normal) declares this function, for the acceleration structure that is bound as "world":
//
//     vec4 world_normal(int instance, int primitive, vec2 barycentrics)
//
// It gives the attribute "normal" of the mesh that was hit, interpolated, in the mesh's own space. Boxes give zeros.
#pragma once

#define RG_ATTRIBUTE(structure, name) \
    readonly buffer rg_corners_for_##name##_of_##structure { uint rg_##structure##_##name##_corners[]; }; \
    readonly buffer rg_values_for_##name##_of_##structure { vec4 rg_##structure##_##name##_values[]; }; \
    vec4 structure##_##name(int rg_instance, int rg_primitive, vec2 rg_at) { \
        uint rg_first = rg_##structure##_##name##_corners[rg_instance]; \
        if (rg_first == 0) return vec4(0); \
        rg_first += 3 * rg_primitive; \
        return rg_##structure##_##name##_values[rg_##structure##_##name##_corners[rg_first]] * (1 - rg_at.x - rg_at.y) \
            + rg_##structure##_##name##_values[rg_##structure##_##name##_corners[rg_first + 1]] * rg_at.x \
            + rg_##structure##_##name##_values[rg_##structure##_##name##_corners[rg_first + 2]] * rg_at.y; \
    }
