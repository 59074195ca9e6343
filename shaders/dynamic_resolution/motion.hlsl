// How far each pixel has moved since the last frame. Only the camera moves, so a pixel's depth is enough to tell.

Texture2D<float> depth;
cbuffer Reprojection { float4x4 to_last_frame; };

float2 ps_main(float4 pixel : SV_Position, float2 uv : TEXCOORD) : SV_Target
{
    float4 then = mul(to_last_frame, float4(2 * uv.x - 1, 1 - 2 * uv.y, depth[uint2(pixel.xy)], 1));
    return uv - (0.5 + float2(0.5, -0.5) * then.xy / then.w);
}
