// baked_spirv holds this shader in format version 1. Do not edit it or bake it again.
#include "tint.hlsli"

float4 ps_main(float2 uv : UV) : SV_Target { return tint * GAIN + float4(uv, 0, 0); }
