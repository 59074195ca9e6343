// One thread for each cell: the light that its fog sends to the eye, and in alpha how thick that fog is.
#include "../common/camera.hlsli"
#include "slices.hlsli"
#include "sun.hlsli"

static const float HEIGHT = 5;  // over which the fog thins by a factor of e
static const float FORWARD = 0.55;  // how much droplets favour the direction that light already has

RWTexture3D<float4> cells;
uint3 rg_threads;
float density;  // at the ground, for each unit of length
bool shadowed;

// Henyey and Greenstein's phase function, scaled so that its mean over all directions is 1.
float phase(float cosine)
{
    return (1 - FORWARD * FORWARD) / pow(1 + FORWARD * FORWARD - 2 * FORWARD * cosine, 1.5);
}

[numthreads(4, 4, 4)]
void cs_main(uint3 cell : SV_DispatchThreadID)
{
    if (any(cell >= rg_threads))
        return;
    float3 at = (cell + 0.5) / rg_threads, eye = eye_position(), ray = ray_through(at.xy);

    // A cell is long and thin, and an edge of a shadow may cross it anywhere.
    float exposed = 0;
    for (int tap = 0; tap < 4; tap++)
        exposed += exposure(eye + ray * distance_at((cell.z + (tap + 0.5) / 4) / rg_threads.z)) / 4;

    float3 light = SKYLIGHT + 0.2 * SUNLIGHT * phase(dot(ray, to_sun)) * (shadowed ? exposed : 1);
    float height = max(eye.y + ray.y * distance_at(at.z), 0);
    cells[cell] = float4(light, density * exp(-height / HEIGHT));
}
