"""Small shaders that many tests share."""

import rendergraph as rg


def hlsl(source, **options):
    return rg.Shader(source=source, language="hlsl", **options)


def glsl(source, **options):
    return rg.Shader(source="#version 450\n" + source, language="glsl", **options)


FLAT = hlsl("cbuffer B { float4 color; }; float4 ps_main() : SV_Target { return color; }")
COPY = hlsl("""
Texture2D src; SamplerState s;
float4 ps_main(float2 uv : TEXCOORD) : SV_Target { return src.Sample(s, uv); }""")
ADD = hlsl("""
Texture2D src; cbuffer B { float4 amount; };
float4 ps_main(float4 at : SV_Position) : SV_Target { return src.Load(int3(at.xy, 0)) + amount; }""")
MESH = hlsl("""
cbuffer Camera { float4x4 camera; }; cbuffer Object { float4x4 model; float4 color; };
float4 vs_main(float3 position : POSITION) : SV_Position { return mul(camera, mul(model, float4(position, 1))); }
float4 ps_main() : SV_Target { return color; }""")
MANY = hlsl("""
StructuredBuffer<float4x4> models;
struct V { float4 at : SV_Position; nointerpolation float4 color : COLOR; };
V vs_main(float3 position : POSITION, float4 color : COLOR, uint i : SV_InstanceID) {
    V v; v.at = mul(models[i], float4(position, 1)); v.color = color; return v;
}
float4 ps_main(V v) : SV_Target { return v.color; }""")


def quad(z=0.0, **attributes):
    """It covers all of clip space, counter-clockwise."""
    return rg.Mesh([0, 1, 2, 0, 2, 3], position=[(-1, -1, z), (1, -1, z), (1, 1, z), (-1, 1, z)], **attributes)
