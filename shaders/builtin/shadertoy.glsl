// What comes before the text of a Shadertoy shader. Version 330 has nearly the words of WebGL's 300 es, and initialisers.
//
// Shadertoy's pictures have their first row at the bottom, and a graph's images may have it at the top. The binder says
// which through each member called rg_top_down. A sampler2D is therefore a struct, with lookups that turn it over.
#extension GL_ARB_shading_language_420pack : enable  // for lines that end in a backslash
#extension GL_ARB_shading_language_packing : enable
#define HW_PERFORMANCE 1
#define rg_GL_ES 1

uniform vec3 iResolution;
uniform int iFrame;
uniform float iTime = 0.0;
uniform float iTimeDelta = 1.0 / 60.0;
uniform float iFrameRate = 60.0;
uniform vec4 iMouse = vec4(0);
uniform vec4 iDate = vec4(0);
uniform float iSampleRate = 44100.0;
uniform float iChannelTime[4] = float[](0.0, 0.0, 0.0, 0.0);

uniform uint rg_frame;
uniform vec2 rg_resolution;
uniform bool rg_top_down;
out vec4 rg_color;

vec4 rg_FragCoord = vec4(gl_FragCoord.x, rg_top_down ? rg_resolution.y - gl_FragCoord.y : gl_FragCoord.y, gl_FragCoord.zw);
#define gl_FragCoord rg_FragCoord
#define dFdy(value) ((rg_top_down ? -1.0 : 1.0) * dFdy(value))

struct rg_Picture {
    sampler2D rg_texels;
    bool rg_top_down;
};

// The edge between two rows belongs to the upper one. Turned over it would not, so it moves up by a few roundings.
vec2 rg_uv(rg_Picture p, vec2 uv) {
    if (!p.rg_top_down) return uv;
    float row = uv.y * float(textureSize(p.rg_texels, 0).y);
    float nudge = abs(row - round(row)) < 1.0 / 256.0 ? max(abs(uv.y), 1.0) / 4194304.0 : 0.0;
    return vec2(uv.x, 1.0 - (uv.y + nudge));
}

ivec2 textureSize(rg_Picture p, int lod) { return textureSize(p.rg_texels, lod); }
vec4 texture(rg_Picture p, vec2 uv) { return texture(p.rg_texels, rg_uv(p, uv)); }
vec4 texture(rg_Picture p, vec2 uv, float bias) { return texture(p.rg_texels, rg_uv(p, uv), bias); }
vec4 textureLod(rg_Picture p, vec2 uv, float lod) { return textureLod(p.rg_texels, rg_uv(p, uv), lod); }
vec4 textureGrad(rg_Picture p, vec2 uv, vec2 dx, vec2 dy) { return textureGrad(p.rg_texels, rg_uv(p, uv), dx, dy); }
vec4 texelFetch(rg_Picture p, ivec2 at, int lod) {
    return texelFetch(p.rg_texels, p.rg_top_down ? ivec2(at.x, textureSize(p, lod).y - 1 - at.y) : at, lod);
}

// An offset must be a constant, which a parameter is not, so it is added to the coordinate.
vec2 rg_moved(rg_Picture p, vec2 uv, ivec2 by, float lod) { return uv + vec2(by) / vec2(textureSize(p, int(lod))); }

vec4 texelFetchOffset(rg_Picture p, ivec2 at, int lod, ivec2 by) { return texelFetch(p, at + by, lod); }
vec4 textureOffset(rg_Picture p, vec2 uv, ivec2 by) { return texture(p, rg_moved(p, uv, by, 0.0)); }
vec4 textureOffset(rg_Picture p, vec2 uv, ivec2 by, float bias) { return texture(p, rg_moved(p, uv, by, 0.0), bias); }
vec4 textureLodOffset(rg_Picture p, vec2 uv, float lod, ivec2 by) { return textureLod(p, rg_moved(p, uv, by, lod), lod); }
vec4 textureGradOffset(rg_Picture p, vec2 uv, vec2 dx, vec2 dy, ivec2 by) {
    return textureGrad(p, rg_moved(p, uv, by, 0.0), dx, dy);
}

#define RG_PROJECTED(vec, w) \
    vec4 textureProj(rg_Picture p, vec q) { return texture(p, q.xy / q.w); } \
    vec4 textureProj(rg_Picture p, vec q, float bias) { return texture(p, q.xy / q.w, bias); } \
    vec4 textureProjLod(rg_Picture p, vec q, float lod) { return textureLod(p, q.xy / q.w, lod); } \
    vec4 textureProjGrad(rg_Picture p, vec q, vec2 dx, vec2 dy) { return textureGrad(p, q.xy / q.w, dx, dy); }
RG_PROJECTED(vec3, z)
RG_PROJECTED(vec4, w)

#define sampler2D rg_Picture
