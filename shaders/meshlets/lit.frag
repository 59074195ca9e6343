#version 450
// A glossy surface, in the colour of its meshlet or in copper. Its inside is dim.

uniform Look
{
    vec3 eye;
    bool tinted;
};

layout(location = 0) in vec3 world;
layout(location = 1) in vec3 normal;
layout(location = 2) in float hue;

layout(location = 0) out vec4 result;

const vec3 TO_LIGHT = vec3(-0.48, 0.64, 0.6), COPPER = vec3(0.8, 0.27, 0.1);

void main()
{
    vec3 n = normalize(normal), rainbow = 0.5 + 0.42 * cos(6.2832 * (hue - vec3(0, 1, 2) / 3));
    vec3 color = tinted ? rainbow * rainbow : COPPER;
    float gloss = 0.5 * pow(max(dot(n, normalize(TO_LIGHT + normalize(eye - world))), 0), 60);
    vec3 lit = color * (0.16 + 0.1 * n.y + max(dot(n, TO_LIGHT), 0)) + gloss;
    result = vec4(gl_FrontFacing ? lit : 0.12 * color, 1);
}
