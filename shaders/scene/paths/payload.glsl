#pragma once

const uint SIGHT = 0;    // from the camera, straight or through glass. It passes the backs of one-sided surfaces.
const uint BOUNCE = 1;   // any other part of a path, or a shadow ray to the environment
const uint TO_LAMP = 2;  // a shadow ray to a punctual light. It goes straight through glass.
const uint NOTHING = ~0u;

struct Ray {
    uint kind, seed;
    uint object, triangle;  // what it hit
    vec2 barycentrics;
    float distance;
    // For TO_LAMP: where the light is, what the surfaces of glass leave of it, and the optical depth between them.
    vec3 lamp, tint, depth;
};
