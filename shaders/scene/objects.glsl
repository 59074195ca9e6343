// An object is one primitive at one place: a node has one for each of its primitives and instances.
#pragma once

const uint DOUBLE_SIDED = 1, BLENDED = 2, DEFORMED = 4, GLOWS = 8, SURFACE = 16, GLOWS_IN_PART = 128;  // from the scene
const uint MIRRORED = 32, HIDDEN = 64;  // from its matrix
const uint FROM_BEHIND = 1u << 31;  // on an index among those shown: this draw is of its back faces
const uint ROUND_LIGHT = 1u << 31;  // on one in a shadow map: it holds that map's light

// The first three rows of a matrix.
struct Affine {
    vec4 rows[3];
};

struct Object {
    vec3 centre;  // of its box, in the mesh's space
    uint world;
    vec3 reach;   // from there to a corner
    uint instance;
    uint material;
    uint node;
    uint flags;
    uint job;     // if it is deformed
};

struct Box {
    vec3 centre, reach;
};

struct Placed {
    Affine matrix;
    uint material;
    uint node;
    uint flags;
    float scale;
};

// The camera, which is the first, or one tile of a light's shadows.
struct Viewpoint {
    mat4 to_clip;
    vec4 tile;    // its corner and size in the atlas, as uv
    vec3 origin;
    float texel;  // the width of one, where clip w is 1
};

mat4 full(Affine a) {
    return transpose(mat4(a.rows[0], a.rows[1], a.rows[2], vec4(0, 0, 0, 1)));
}
