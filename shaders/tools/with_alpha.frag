#version 450
// The colours of one image, with the alpha of another of the same size.

uniform sampler2D colors, alpha;
layout(location = 0) out vec4 result;

void main() {
    ivec2 texel = ivec2(gl_FragCoord.xy);
    result = vec4(texelFetch(colors, texel, 0).rgb, texelFetch(alpha, texel, 0).a);
}
