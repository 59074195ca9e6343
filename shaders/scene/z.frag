#version 450
// The scene is drawn with reversed depth. Other passes get depth as the camera's own projection gives it.

uniform sampler2D reversed;
uniform ForInsertedPasses {
    mat4 view;
    mat4 projection;
};

void main() {
    gl_FragDepth = 1.0 - texelFetch(reversed, ivec2(gl_FragCoord.xy), 0).r;
}
