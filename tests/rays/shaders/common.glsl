struct Ray { vec3 origin; float near; vec3 direction; float far; };
struct Hit { float t; int object, primitive, extra; vec2 at, more; };
const Hit NONE = Hit(-1, -1, -1, 0, vec2(0), vec2(0));
uniform accelerationStructureEXT world;
