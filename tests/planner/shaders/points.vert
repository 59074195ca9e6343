#version 450
// Each vertex is one pixel, so that any number at all is a position that every rasteriser agrees on.
#ifdef VIEWS
#extension GL_EXT_multiview : require
#define VIEW uint(gl_ViewIndex)
#else
#define VIEW 0u
#endif

layout(location = 0) in uint number;
layout(location = 0) flat out uint code;
uniform Target { vec2 rg_resolution; };
readonly buffer Shifts { uint shifts[]; };

void main() {
    code = (number * 31u + shifts[gl_InstanceIndex % 16] + 5u * VIEW) % 65521u;
    uvec2 size = uvec2(rg_resolution);
    vec2 at = (vec2(code % size.x, code / size.x % size.y) + 0.5) / rg_resolution;
    gl_Position = vec4(2.0 * at.x - 1.0, 1.0 - 2.0 * at.y, float(code % 7u + 1u) / 8.0, 1.0);
    gl_PointSize = 1.0;
}
