// A bulb does not block the light that stands for it.
#pragma once
#include "objects.glsl"

layout(std430) readonly buffer Boxes { Box boxes[]; };  // of the deformed primitives

// `light` is in the object's space.
bool is_bulb(Object object, vec3 light) {
    if ((object.flags & GLOWS) == 0) return false;
    Box box = (object.flags & DEFORMED) != 0 ? boxes[object.job] : Box(object.centre, object.reach);
    return all(lessThanEqual(abs(light - box.centre), box.reach));
}
