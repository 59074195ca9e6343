// What a ray finds. `facet` is the normal of the triangle itself, and `normal` the smooth one.
struct Surface { float distance; int object; vec3 normal, facet; };
