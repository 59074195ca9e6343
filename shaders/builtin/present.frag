#version 450
#extension GL_EXT_samplerless_texture_functions : require
// Draws the output into a window's image, for a surface where a blit cannot.

layout(binding = 0) uniform texture2D picture;
layout(binding = 1) uniform Settings {
    ivec2 extent;  // of the window's image
    int turns;     // quarters, clockwise
    int mirrors;   // before it is turned
    int is_decoded;  // by the read of an sRGB picture
    int is_encoded;  // by the write to an sRGB window
};

layout(location = 0) out vec4 result;

vec3 encoded(vec3 c) { return mix(1.055 * pow(c, vec3(1.0 / 2.4)) - 0.055, 12.92 * c, lessThan(c, vec3(0.0031308))); }
vec3 decoded(vec3 c) { return mix(pow((c + 0.055) / 1.055, vec3(2.4)), c / 12.92, lessThan(c, vec3(0.04045))); }

void main() {
    ivec2 at = ivec2(gl_FragCoord.xy), size = extent;
    for (int turn = 0; turn < turns; turn++) {
        at = ivec2(at.y, size.x - 1 - at.x);
        size = size.yx;
    }
    if (mirrors != 0) at.x = size.x - 1 - at.x;
    vec3 color = texelFetch(picture, at, 0).rgb;
    if (is_decoded != is_encoded) color = is_decoded != 0 ? encoded(color) : decoded(color);
    result = vec4(color, 1.0);
}
