"""A ray caster in numpy, and the graphs that ask a device for the same hits."""

import itertools
from pathlib import Path

import numpy as np
import pytest

import rendergraph as rg

SHADERS = Path(__file__).parent / "shaders"
RAY = np.dtype([("origin", "f4", 3), ("near", "f4"), ("direction", "f4", 3), ("far", "f4")])
HIT = np.dtype(
    [("t", "f4"), ("object", "i4"), ("primitive", "i4"), ("extra", "i4"), ("at", "f4", 2), ("more", "f4", 2)]
)
HEAD = (
    '#version 460\n#extension GL_EXT_ray_tracing : require\n#include "' + (SHADERS / "common.glsl").as_posix() + '"\n'
)
PAYLOAD = "layout(location = 0) rayPayloadInEXT Hit hit;"
EVEN_ONLY = PAYLOAD + "void main() { if (gl_PrimitiveID % 2 == 1) ignoreIntersectionEXT; }"
BALL = """readonly buffer Balls { vec4 balls[]; }; hitAttributeEXT vec2 at;
void main() {
    vec3 o = gl_ObjectRayOriginEXT - balls[gl_PrimitiveID].xyz, d = gl_ObjectRayDirectionEXT;
    float a = dot(d, d), b = dot(o, d), q = b * b - a * (dot(o, o) - balls[gl_PrimitiveID].w * balls[gl_PrimitiveID].w);
    at = vec2(0);
    if (q > 0) reportIntersectionEXT((-b - sqrt(q)) / a, 0u);
}"""


def needs(device, feature):
    if feature not in device.features:
        pytest.skip(f"the device lacks {feature}")


def rays_at(rng, count=300, reach=2.0):
    """From a sphere around the scene to points inside it."""
    rays, outward = np.zeros(count, RAY), rng.normal(size=(count, 3))
    rays["origin"] = 8 * outward / np.linalg.norm(outward, axis=1, keepdims=True)
    rays["direction"], rays["far"] = (rng.uniform(-reach, reach, (count, 3)) - rays["origin"]) / 8, 100
    return rays


def soup(rng, triangles=12, indexed=True):
    if not indexed:
        return rg.Mesh(position=rng.uniform(-1, 1, (3 * triangles, 3)), uv=rng.random((3 * triangles, 2)))
    every = np.array(list(itertools.combinations(range(16), 3)))  # none twice, since either could then be the hit
    indices = rng.permuted(rng.choice(every, triangles, replace=False), axis=1)
    return rg.Mesh(indices, position=rng.uniform(-1, 1, (16, 3)), uv=rng.random((16, 2)))


def placements(rng, count):
    """Turned, stretched, sometimes mirrored, and moved."""
    matrices = np.tile(np.eye(4, dtype="f4"), (count, 1, 1))
    matrices[:, :3, :3] = np.linalg.qr(rng.normal(size=(count, 3, 3)))[0] * rng.uniform(0.6, 1.4, (count, 1, 3))
    matrices[:, :3, 3] = rng.uniform(-1.5, 1.5, (count, 3))
    return matrices


def corners(mesh, attribute="position"):
    values = np.asarray(mesh.attributes[attribute], float)
    return (values if mesh.indices is None else values[mesh.indices]).reshape(-1, 3, values.shape[1])


def cast(rays, meshes, which, transforms, keep=lambda index, primitives: True):
    """The nearest hits by Cramer's rule. `extra` is whether the corners run anticlockwise, seen from the ray."""
    hits = np.zeros(len(rays), HIT)
    hits["t"], hits["object"], hits["primitive"] = np.inf, -1, -1
    for index, (mesh, matrix) in enumerate(zip(which, np.asarray(transforms, float), strict=True)):
        triangles = corners(meshes[mesh])
        if not (len(triangles) and np.isfinite(matrix).all()) or np.linalg.matrix_rank(matrix[:3, :3], 1e-6) < 3:
            continue
        inverse = np.linalg.inv(matrix[:3, :3])
        origin = ((rays["origin"] - matrix[:3, 3]) @ inverse.T)[:, None]
        direction = (rays["direction"] @ inverse.T)[:, None]
        with np.errstate(all="ignore"):
            first, one, other = triangles[:, 0], triangles[:, 1] - triangles[:, 0], triangles[:, 2] - triangles[:, 0]
            normal, swept = np.cross(one, other), np.cross(origin - first, direction)
            facing = -(direction * normal).sum(-1)
            t = ((origin - first) * normal).sum(-1) / facing
            u, v = (other * swept).sum(-1) / facing, -(one * swept).sum(-1) / facing
            inside = (u >= 0) & (v >= 0) & (u + v <= 1) & (t > rays["near"][:, None]) & (t < rays["far"][:, None])
        t = np.where(inside & keep(index, np.arange(len(triangles))), t, np.inf)
        nearest = t.argmin(1)
        for ray in np.flatnonzero(t.min(1) < hits["t"]):
            at = ray, nearest[ray]
            hits[ray] = t[at], index, at[1], facing[at] > 0, (u[at], v[at]), (0, 0)
    hits["t"][hits["object"] < 0] = -1
    return hits


def assert_same(found, expected, least=20):
    assert (expected["object"] >= 0).sum() >= least, "too few rays hit anything for this to be a test"
    for field in ("object", "primitive", "extra"):
        np.testing.assert_array_equal(found[field], expected[field], field)
    np.testing.assert_allclose(found["t"], expected["t"], rtol=2e-4)
    np.testing.assert_allclose(found["at"], expected["at"], atol=2e-3)


def pipeline(closest="hit.rchit", **more):
    return rg.RayPipeline(
        SHADERS / "cast.rgen", miss=[SHADERS / "none.rmiss"], hit=[rg.HitGroup(SHADERS / closest, **more)]
    )


def casting(world, rays, shaders=None, graph=None, **options):
    """Each frame leaves the hits of `rays` in the buffer "hits". `shaders` is a ray pipeline, or a compute shader."""
    graph, shaders = graph or rg.Graph(), shaders or pipeline()
    graph.buffer("hits", np.zeros(len(rays), HIT))
    graph["world"], graph["rays"] = world, rays
    add = graph.ray_pass if isinstance(shaders, rg.RayPipeline) else graph.compute_pass
    add("cast", shaders, **options if "indirect" in options else {"threads": len(rays), **options})
    return graph


def hits_of(renderer):
    return renderer.render(read=["hits"])["hits"]


def traced(device, graph):
    with rg.Renderer(graph, (1, 1), device=device) as renderer:
        return hits_of(renderer)


def scene(rng, count=6):
    return [soup(rng), soup(rng, indexed=False), soup(rng, 5)], np.arange(count) % 3, placements(rng, count)


def expected_uv(hits, meshes, which):
    weights = np.c_[1 - hits["at"].sum(1), hits["at"]]
    return [
        w @ corners(meshes[which[hit["object"]]], "uv")[hit["primitive"]] if hit["object"] >= 0 else (0, 0)
        for hit, w in zip(hits, weights, strict=True)
    ]


def skinned(rng, rays, indexed=True):
    shape, graph = soup(rng, indexed=indexed), rg.Graph()
    rest = shape.attributes["position"]
    graph.buffer("skin", nbytes=32 * len(rest))
    graph.compute_pass("deform", SHADERS / "deform.comp", threads=len(rest), bind={"rest": rest, "stretch": 1.0})
    meshes, which, transforms = (
        [rg.Mesh(shape.indices, position="skin", uv="skin.uv"), soup(rng)],
        [1, 0, 0],
        placements(rng, 3),
    )
    casting(rg.AccelerationStructure(meshes, which, transforms), rays, pipeline("uv.rchit"), graph)

    def expected(rest, stretch=1.0):
        now = [rg.Mesh(shape.indices, position=rest * stretch, uv=rest[:, :2]), meshes[1]]
        return (hits := cast(rays, now, which, transforms)), expected_uv(hits, now, which)

    return graph, rest, expected


def glsl(text, **options):
    return rg.Shader(source=HEAD + text, **options)


def with_groups(*hit, **options):
    return rg.RayPipeline(SHADERS / "cast.rgen", **{"miss": SHADERS / "none.rmiss", "hit": hit, **options})
