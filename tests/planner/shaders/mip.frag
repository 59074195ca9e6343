#version 450
// A mip from the one above: a texel of that, plus the width of this one.
uniform usampler2D source;
uniform Values { ivec2 rg_resolution; };
layout(location = 0) out uint result;

void main()
{
    uint above = texelFetch(source, ivec2(gl_FragCoord.xy) * textureSize(source, 0) / rg_resolution, 0).r;
    result = (above + uint(rg_resolution.x)) % 65521u;
}
