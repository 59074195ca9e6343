"""Shaders that reach the patches of resources and constants, as seeds for the fuzzing."""

from spirv.support import glsl

from rendergraph.spirv import Recipe

PATCHED = [
    Recipe(
        vertex=glsl("void main() { gl_Position = vec4(0); }"),
        fragment=glsl("""
        layout(input_attachment_index = 0) uniform subpassInput a;
        layout(input_attachment_index = 1) uniform subpassInputMS b;
        layout(constant_id = 1) const int n = 2; const ivec2 pair = ivec2(n, 3).yx / n; out vec4 c;
        uniform sampler1DArray rows[n + 1]; uniform sampler2D plain; layout(r32ui) uniform uimage1D counts[2];
        vec4 look(sampler1DArray s) { return textureGradOffset(s, c.xy, 0.1, 0.2, 1) * textureSize(s, 0).y; }
        void main() {
            c = subpassLoad(a) + subpassLoad(b, pair.x) + texture(plain, vec2(0));
            c += look(rows[int(c.x)]) + imageAtomicAdd(counts[int(c.y)], 1, 1u);
        }"""),
    ),
    Recipe(
        compute=glsl("""
        #extension GL_EXT_buffer_reference : require
        layout(local_size_x = 1) in; layout(buffer_reference) buffer Node;
        layout(buffer_reference) buffer Node { Node next; vec2 values[]; }; struct Both { int i; Node node; };
        layout(push_constant) uniform Push { Both both; Node other; }; uniform Light { float gain; } lights[2];
        uniform samplerBuffer texels; layout(rgba8) uniform imageBuffer stored[2];
        void main() {
            Both copy = both; copy.node.next.values[0] = other.values[1] * lights[copy.i].gain;
            imageStore(stored[copy.i], 0, texelFetch(texels, 1));
        }""")
    ),
]
