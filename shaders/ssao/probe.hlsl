// The share of the probes above a point that are in the open.

Texture2D positions;
Texture2D normals;

cbuffer Probing
{
    float4x4 projection;
    float3 probes[32];
    float radius;
    float2 rg_resolution;
};

float ps_main(float4 pixel : SV_Position) : SV_Target
{
    int2 texel = pixel.xy;
    float3 here = positions[texel].xyz, normal = normals[texel].xyz;

    float angle = 6.2831853 * ((texel.x % 4 + 4 * (texel.y % 4)) * 7 % 16) / 16;
    float3 side = normalize(cross(normal, abs(normal.y) < 0.9 ? float3(0, 1, 0) : float3(1, 0, 0)));
    float3 tangent = side * cos(angle) + cross(normal, side) * sin(angle);
    float3x3 onto_surface = float3x3(tangent, cross(normal, tangent), normal);

    float hidden = 0;
    for (int i = 0; i < 32; i++)
    {
        float3 probe = here + radius * mul(probes[i], onto_surface);
        float4 clip = mul(projection, float4(probe, 1));
        float2 uv = 0.5 + float2(0.5, -0.5) * clip.xy / clip.w;
        float3 seen = positions[int2(clamp(uv * rg_resolution, 0, rg_resolution - 1))].xyz;

        // A surface cannot shade itself, and what is far in front of the point does not touch it.
        if (seen.z > probe.z && dot(seen - here, normal) > 0.02 * radius)
            hidden += 1 - smoothstep(radius, 2 * radius, distance(seen, here));
    }
    return 1 - hidden / 32;
}
