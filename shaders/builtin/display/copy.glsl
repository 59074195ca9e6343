// Keeps the bits of one mip and layer, or slice, of any image. The including file defines `Source` and `bits`.
#extension GL_EXT_samplerless_texture_functions : require

uniform Source source;
uniform Part {
    int slice;
    int flip;  // the source's rows run the other way than the target's
};

layout(location = 0) in vec2 uv;
layout(location = 0) out uvec4 result;

void main()
{
    // By uv, since a bypass may put an image of another size in the source's place.
    ivec2 size = textureSize(source, 0).xy, at = min(ivec2(uv * vec2(size)), size - 1);
    result = bits(texelFetch(source, ivec3(at.x, flip != 0 ? size.y - 1 - at.y : at.y, slice), 0));
}
