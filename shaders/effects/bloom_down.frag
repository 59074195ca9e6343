#version 450
#include "bloom.glsl"

void main() {
    result = vec4(0);
    for (int i = 0; i < 4; i++)
        result += source_at(HALVING[i]) / 4.0;
}
