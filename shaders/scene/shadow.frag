#version 450
// Only masks and blended surfaces need this stage.
#include "materials.glsl"

layout(location = 0) in vec4 at_texcoords;
layout(location = 1) in float at_alpha;
layout(location = 2) flat in uint at_material;

uniform Alpha { bool blended; };

void main() {
    Material material = materials[at_material];
    if (base_color(material, at_texcoords, vec4(at_alpha)).a < (blended ? 0.5 : material.alpha_cutoff)) discard;
}
