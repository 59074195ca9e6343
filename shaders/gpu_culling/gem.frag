#version 450
// Flat facets that fade into the night.

layout(location = 0) in vec3 local;
layout(location = 1) flat in vec3 color;
layout(location = 2) in float clarity;

layout(location = 0) out vec4 result;

const vec3 TO_LIGHT = vec3(-0.48, 0.8, 0.36), NIGHT = vec3(0.012, 0.016, 0.035);

void main()
{
    float facing = max(dot(normalize(cross(dFdy(local), dFdx(local))), TO_LIGHT), 0);
    result = vec4(mix(NIGHT, color * (0.1 + facing) + 0.3 * pow(facing, 12), clarity), 1);
}
