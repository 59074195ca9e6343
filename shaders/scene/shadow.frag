#version 450
// Only masks, blended surfaces and those with an emissive map need this stage.
#include "materials.glsl"

layout(location = 0) in vec4 at_texcoords;
layout(location = 1) in float at_alpha;
layout(location = 2) flat in uint at_material;
layout(location = 3) flat in uint at_bulb;

uniform Alpha { bool blended; };

void main() {
    Material material = materials[at_material];
    bool is_clear = base_color(material, at_texcoords, vec4(at_alpha)).a < (blended ? 0.5 : material.alpha_cutoff);
    bool is_bright = glows_at(material, at_texcoords);
    if (is_clear || (at_bulb != 0 && is_bright)) discard;
}
