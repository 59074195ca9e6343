#version 450
// An image's texels as tight rows in a buffer.
layout(local_size_x = 32, local_size_y = 8) in;

layout(rgba8) uniform readonly image2DArray source;
writeonly buffer Target { uint texels[]; };

void main()
{
    ivec3 at = ivec3(gl_GlobalInvocationID), size = imageSize(source);
    if (at.x < size.x && at.y < size.y)
        texels[(at.z * size.y + at.y) * size.x + at.x] = packUnorm4x8(imageLoad(source, at));
}
