// Points that are infinitely far away: a direction has w = 0, so the camera's position does not move it.
#include "../common/camera.hlsli"

struct Varyings
{
    float4 position : SV_Position;
    float brightness : BRIGHTNESS;
};

Varyings vs_main(float3 direction : DIRECTION, float brightness : BRIGHTNESS)
{
    Varyings output;
    output.position = mul(projection, mul(view, float4(direction, 0))).xyww;
    output.position.z *= 0.999999;
    output.brightness = brightness;
    return output;
}

float4 ps_main(Varyings input) : SV_Target
{
    return float4((0.01 + input.brightness) * float3(0.8, 0.88, 1), 1);
}
