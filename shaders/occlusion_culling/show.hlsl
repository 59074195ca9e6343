// The pyramid in six stripes, from its first mip on the left. White is far.

Texture2D<float> depth;
float near;

float4 ps_main(float2 uv : TEXCOORD) : SV_Target
{
    uint2 size;
    uint mips;
    depth.GetDimensions(0, size.x, size.y, mips);
    uint mip = min(uint(6 * uv.x), mips - 1);
    float ahead = near / max(1 - depth.Load(int3(uv * max(size >> mip, 1), mip)), 1e-6);
    return float4(pow(ahead / (ahead + 8), 2.2).xxx, 1);
}
