// The three kinds of light differ only in where the light comes from, and how much of it arrives.
#include "../common/mesh.hlsli"

struct Material { float3 specular; float shininess; };
struct Sun { float3 direction; float3 color; float power; };
struct Lamp { float3 position; float3 color; float power; };
struct Spot { float3 position; float3 direction; float inner; float outer; float3 color; float power; };

cbuffer Lighting
{
    Sun sun;
    Lamp lamps[3];
    Spot spot;
    bool phong;
};

cbuffer Finish
{
    Material material;
};

static const float3 AMBIENT = float3(0.01, 0.012, 0.02);

// The share of a light that the surface sends to the eye.
float3 reflected(float3 color, float3 normal, float3 to_eye, float3 to_light)
{
    float alignment = phong ? dot(reflect(-to_light, normal), to_eye) : dot(normal, normalize(to_light + to_eye));
    float3 highlight = material.specular * pow(saturate(alignment), material.shininess);
    return (color + highlight) * saturate(dot(normal, to_light));
}

float4 ps_main(Surface input) : SV_Target
{
    float3 color = base_color(input), normal = normalize(input.normal);
    float3 to_eye = normalize(eye_position() - input.world);
    float3 sum = AMBIENT * color;

    // The sun is the same everywhere.
    sum += reflected(color, normal, to_eye, -sun.direction) * sun.color * sun.power;

    // A lamp fades with the square of the distance.
    for (int i = 0; i < 3; i++)
    {
        float3 offset = lamps[i].position - input.world;
        float3 arriving = lamps[i].color * lamps[i].power / dot(offset, offset);
        sum += reflected(color, normal, to_eye, normalize(offset)) * arriving;
    }

    // A spot is a lamp that also fades between two angles from its axis.
    float3 offset = spot.position - input.world, to_spot = normalize(offset);
    float cone = smoothstep(cos(spot.outer), cos(spot.inner), dot(-to_spot, spot.direction));
    sum += reflected(color, normal, to_eye, to_spot) * spot.color * spot.power * cone / dot(offset, offset);

    return float4(sum, 1);
}
