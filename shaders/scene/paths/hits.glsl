// From the triangle that a ray met to the surface there.
#pragma once
#include "rays.glsl"

layout(scalar) readonly buffer Positions { vec3 positions[]; };
layout(scalar) readonly buffer Normals { vec3 normals[]; };
layout(std430) readonly buffer Tangents { vec4 tangents[]; };

struct Hit {
    Surface surface;
    vec3 position;
    vec3 face;     // the triangle's normal, on the ray's side
    float margin;  // how far rounding may have put `position` off the triangle
    vec3 bulge;    // from there to the curved surface that the vertices' normals stand for
    bool unlit, volume, from_behind;
};

// A normal that looks away from the viewer would give black.
vec3 turned_to(vec3 v, vec3 n) {
    return unit(n + v * max(0.01 - dot(n, v), 0.0), v);
}

Hit hit_of(Ray found, vec3 v) {
    Placed self = placed[found.object];
    Material material = materials[self.material];
    mat4 matrix = full(self.matrix);
    mat3 linear = mat3(matrix), turn = normal_matrix(linear / self.scale);
    uvec3 corners = corners_of(found.object, found.triangle);
    vec3 weights = weights_of(found.barycentrics);
    mat3 points = mat3(positions[corners.x], positions[corners.y], positions[corners.z]);
    vec3 local = points[0] + (points[1] - points[0]) * weights.y + (points[2] - points[0]) * weights.z;
    vec3 outwards = unit(turn * cross(unit(points[1] - points[0], v), unit(points[2] - points[0], v)), v);
    float side = dot(outwards, v) < 0.0 ? -1.0 : 1.0;

    Hit hit;
    hit.position = linear * local + matrix[3].xyz;
    hit.face = side * outwards;
    vec3 reach = max(abs(points[0]), max(abs(points[1]), abs(points[2])));
    reach = mat3(abs(linear[0]), abs(linear[1]), abs(linear[2])) * reach + abs(matrix[3].xyz);
    hit.margin = 4e-6 * (dot(abs(outwards), reach) + length(hit.position)) + 2e-7 * largest(reach);

    // Hanika's cure for the faceted edge of the shadow on a coarse, smooth mesh.
    vec3 normal = vec3(0);
    hit.bulge = vec3(0);
    for (int i = 0; i < 3; i++) {
        vec3 n = unit(turn * normals[corners[i]], vec3(0));
        normal += weights[i] * n;
        hit.bulge += weights[i] * side * n * max(dot(linear * (points[i] - local), side * n), 0.0);
    }

    vec4 tangent = BETWEEN(tangents, corners, weights);
    tangent = vec4(unit(linear * tangent.xyz, vec3(0)), (tangent.w < 0.0) != ((self.flags & MIRRORED) != 0) ? -1 : 1);
    vec4 uv = BETWEEN(texcoords, corners, weights), color = BETWEEN(colors, corners, weights);
    hit.surface = surface_at(material, Point(uv, color, unit(normal, outwards), tangent), side, self.scale);
    hit.surface.normal = turned_to(v, hit.surface.normal);
    hit.surface.clearcoat_normal = turned_to(v, hit.surface.clearcoat_normal);
    hit.unlit = material.unlit != 0;
    hit.volume = LAYERED && has_volume(material);
    hit.from_behind = side < 0.0;
    return hit;
}

// Where a ray towards `direction` starts, so that it does not meet the same triangle.
vec3 leaving(Hit hit, vec3 direction) {
    return hit.position + hit.face * (dot(hit.face, direction) < 0.0 ? -hit.margin : hit.margin);
}
