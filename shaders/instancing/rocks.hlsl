// Every rock is the same mesh. SV_InstanceID says which one this vertex belongs to.
#include "../common/camera.hlsli"
#include "sun.hlsli"

struct Rock
{
    float orbit;
    float angle;
    float height;
    float size;
    float3 color;
};

StructuredBuffer<Rock> rocks;
float time;
float planet_radius;

struct Varyings
{
    float4 position : SV_Position;
    float3 world : WORLD;
    float3 color : COLOR;
};

float2 turn(float2 p, float angle)
{
    return cos(angle) * p + sin(angle) * float2(-p.y, p.x);
}

Varyings vs_main(float3 position : POSITION, uint instance : SV_InstanceID)
{
    Rock rock = rocks[instance];
    float angle = rock.angle + time * pow(rock.orbit, -1.5);  // inner orbits are faster
    position.xy = turn(position.xy, 40 * rock.angle + 0.5 * time);
    position.yz = turn(position.yz, 90 * rock.height);

    Varyings output;
    output.world = float3(rock.orbit * cos(angle), rock.height, rock.orbit * sin(angle)) + rock.size * position;
    output.position = to_clip(output.world);
    output.color = rock.color;
    return output;
}

float4 ps_main(Varyings input) : SV_Target
{
    float3 normal = normalize(cross(ddy(input.world), ddx(input.world)));
    float sunward = min(dot(input.world, TO_SUN), 0);
    float exposed = smoothstep(0.95, 1.05, length(input.world - sunward * TO_SUN) / planet_radius);
    return float4(input.color * (STARLIGHT + SUNLIGHT * saturate(dot(normal, TO_SUN)) * exposed), 1);
}
