// Between surface.vert and surface.frag, each of which defines VARYING first.

layout(constant_id = 2) const bool COLORED = true;  // some mesh has vertex colours
layout(constant_id = 3) const bool MOTION = true;

layout(location = 0) VARYING vec3 at_position;
layout(location = 1) VARYING vec3 at_normal;
layout(location = 2) VARYING vec4 at_tangent;
layout(location = 3) VARYING vec4 at_texcoords;
layout(location = 4) VARYING vec4 at_color;
layout(location = 5) VARYING vec3 at_clip_before;  // x, y and w
layout(location = 6) flat VARYING uint at_object;
