// Dear ImGui's output. Each triangle is an instance that carries its own clip rectangle, so a panel can change in any
// way while the recorded commands stay the same.

struct Triangle {
    float4 corners[3];  // x and y in pixels, then u and v
    uint4 colors;       // RGBA8 for each corner
    float4 clip;        // left, top, right, bottom
};

StructuredBuffer<Triangle> triangles;
Texture2D atlas;
SamplerState atlas_sampler;
cbuffer Target { float2 display_size; uint srgb_target; };

struct Varyings {
    float4 position : SV_Position;
    float4 at : TEXCOORD0;
    float4 color : COLOR;
    nointerpolation float4 clip : TEXCOORD1;
};

Varyings vs_main(uint corner : CORNER, uint instance : SV_InstanceID) {
    Varyings v;
    v.at = triangles[instance].corners[corner];
    v.position = float4(v.at.xy / display_size * float2(2, -2) + float2(-1, 1), 0, 1);
    v.color = float4((triangles[instance].colors[corner].xxxx >> uint4(0, 8, 16, 24)) & 255) / 255;
    v.clip = triangles[instance].clip;
    return v;
}

float4 ps_main(Varyings v) : SV_Target {
    float4 color = v.color * atlas.Sample(atlas_sampler, v.at.zw);
    if (any(v.at.xy < v.clip.xy) || any(v.at.xy >= v.clip.zw)) discard;
    if (srgb_target != 0) {
        color.rgb = lerp(color.rgb / 12.92, pow((color.rgb + 0.055) / 1.055, 2.4), step(0.04045, color.rgb));
    }
    return color;
}
