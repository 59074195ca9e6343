#extension GL_EXT_ray_query : require
#include "common.glsl"
readonly buffer Rays { Ray rays[]; };

Hit cast_ray(uint index) {
    Ray ray = rays[index];
    rayQueryEXT query;
    rayQueryInitializeEXT(query, world, 0, 0x0f, ray.origin, ray.near, ray.direction, ray.far);
    rayQueryProceedEXT(query);
    if (rayQueryGetIntersectionTypeEXT(query, true) == gl_RayQueryCommittedIntersectionNoneEXT) return NONE;
    return Hit(
        rayQueryGetIntersectionTEXT(query, true), rayQueryGetIntersectionInstanceIdEXT(query, true),
        rayQueryGetIntersectionPrimitiveIndexEXT(query, true), int(rayQueryGetIntersectionFrontFaceEXT(query, true)),
        rayQueryGetIntersectionBarycentricsEXT(query, true), vec2(0));
}
