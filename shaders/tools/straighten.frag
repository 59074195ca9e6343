#version 450
// Back to straight alpha, after an effect has made `mixed` from the premultiplied `source`.

uniform sampler2D source, mixed;
uniform Options {
    bool only_adds_light;  // and leaves alpha alone: a division would turn faint pixels white
};
layout(location = 0) out vec4 result;

void main() {
    vec4 before = texelFetch(source, ivec2(gl_FragCoord.xy), 0), after = texelFetch(mixed, ivec2(gl_FragCoord.xy), 0);
    if (only_adds_light)
        result = vec4(after.rgb + before.rgb * (1.0 - before.a), before.a);
    else
        result = vec4(after.a > 0.0 ? after.rgb / after.a : before.rgb, after.a);
}
