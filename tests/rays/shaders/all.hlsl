#include <rendergraph/hits.hlsl>
struct Ray { float3 origin; float near; float3 direction; float far; };
struct Hit { float t; int object, primitive, extra; float2 at, more; };
RaytracingAccelerationStructure world;
StructuredBuffer<Ray> rays;
RWStructuredBuffer<Hit> hits;
RG_ATTRIBUTE(world, uv)
static const Hit NONE = {-1, -1, -1, 0, float2(0, 0), float2(0, 0)};

RayDesc ray_at(uint index)
{
    RayDesc ray = {rays[index].origin, rays[index].near, rays[index].direction, rays[index].far};
    return ray;
}

[shader("raygeneration")]
void generate()
{
    Hit hit = (Hit)0;
    TraceRay(world, RAY_FLAG_NONE, 0x0f, 0, 0, 0, ray_at(DispatchRaysIndex().x), hit);
    hits[DispatchRaysIndex().x] = hit;
}

[shader("miss")]
void sky(inout Hit hit) { hit = NONE; }

[shader("closesthit")]
void closest(inout Hit hit, BuiltInTriangleIntersectionAttributes found)
{
    hit.t = RayTCurrent();
    hit.object = InstanceIndex();
    hit.primitive = PrimitiveIndex();
    hit.at = found.barycentrics;
    hit.extra = HitKind() == HIT_KIND_TRIANGLE_FRONT_FACE;
    hit.more = world_uv(InstanceIndex(), PrimitiveIndex(), found.barycentrics).xy;
}

[shader("anyhit")]
void even_only(inout Hit hit, BuiltInTriangleIntersectionAttributes found)
{
    if (PrimitiveIndex() % 2) IgnoreHit();
}

[numthreads(4, 1, 1)]
void cs_main(uint3 id : SV_DispatchThreadID)
{
    RayQuery<RAY_FLAG_FORCE_OPAQUE> query;
    query.TraceRayInline(world, RAY_FLAG_NONE, 0x0f, ray_at(id.x));
    query.Proceed();
    Hit hit = NONE;
    if (query.CommittedStatus() == COMMITTED_TRIANGLE_HIT) {
        hit.t = query.CommittedRayT();
        hit.object = query.CommittedInstanceIndex();
        hit.primitive = query.CommittedPrimitiveIndex();
        hit.at = query.CommittedTriangleBarycentrics();
        hit.extra = query.CommittedTriangleFrontFace();
        hit.more = world_uv(hit.object, hit.primitive, hit.at).xy;
    }
    hits[id.x] = hit;
}
