#version 450
#include "bloom.glsl"

uniform Options {
    float spread;
};

// Blended over the next larger mip by its alpha, which keeps the total of light.
void main() {
    result = vec4(enlarged(source), spread);
}
