// Where what cannot be hit is put. Rays often start at the origin, and would all have to look at it there.
const vec3 NOWHERE = vec3(0.3183, 0.5772, 0.7071);

// By the bits, since a compiler may assume that no float is NaN.
bool is_sound(vec4 v) { return all(lessThan(floatBitsToUint(v) & 0x7fffffffu, uvec4(floatBitsToUint(1e18)))); }
