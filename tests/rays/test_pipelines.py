"""Every stage of a ray pipeline, ray queries, and each language."""

import shutil
import time

import numpy as np
import pytest
from rays.caster import (
    BALL,
    EVEN_ONLY,
    HIT,
    PAYLOAD,
    SHADERS,
    assert_same,
    cast,
    casting,
    expected_uv,
    glsl,
    hits_of,
    needs,
    pipeline,
    placements,
    rays_at,
    scene,
    soup,
    traced,
    with_groups,
)

import rendergraph as rg
from rendergraph.tools.cli import main


def test_any_hit_runs_only_for_objects_that_are_not_opaque(device, rng):
    parts, rays = scene(rng), rays_at(rng)
    world = rg.AccelerationStructure(*parts, opaque=np.arange(6) < 3)
    expected = cast(rays, *parts, keep=lambda index, primitives: (index < 3) | (primitives % 2 == 0))
    assert_same(traced(device, casting(world, rays, pipeline(any=glsl(EVEN_ONLY)))), expected)


def test_boxes_and_meshes_in_one_structure(device, rng):
    mesh, transforms, rays = soup(rng), placements(rng, 2), rays_at(rng)
    balls = np.c_[rng.uniform(-1, 1, (4, 3)), rng.uniform(0.3, 0.5, 4)]
    boxes = rg.Boxes(balls[:, :3] - balls[:, 3:], balls[:, :3] + balls[:, 3:])
    groups = rg.HitGroup(SHADERS / "hit.rchit"), rg.HitGroup(SHADERS / "hit.rchit", intersection=glsl(BALL))
    graph = casting(
        rg.AccelerationStructure([mesh, boxes], [0, 1], transforms, hit_group=[0, 1]), rays, with_groups(*groups)
    )
    inverse = np.linalg.inv(transforms[1].astype(float))
    origin, direction = rays["origin"] @ inverse[:3, :3].T + inverse[:3, 3], rays["direction"] @ inverse[:3, :3].T
    with rg.Renderer(graph, (1, 1), device=device) as renderer:
        for _ in range(3):
            graph["balls"], expected = balls, cast(rays, [mesh], [0], transforms[:1])
            for index, (*centre, radius) in enumerate(balls):
                a, b = (direction**2).sum(1), ((origin - centre) * direction).sum(1)
                with np.errstate(invalid="ignore"):
                    t = (-b - np.sqrt(b * b - a * (((origin - centre) ** 2).sum(1) - radius**2))) / a
                for ray in np.flatnonzero(t < np.where(expected["t"] < 0, np.inf, expected["t"])):
                    expected[ray] = t[ray], 1, index, 0, (0, 0), (0, 0)
            assert (expected["object"] == 1).sum() > 10
            assert_same(hits_of(renderer), expected)
            balls = balls + np.array([0.4, 0, 0, 0])
            boxes.update(balls[:, :3] - balls[:, 3:], balls[:, :3] + balls[:, 3:])


def test_indices_pick_callables_and_misses_and_never_leave_the_table(device, rng):
    generate = glsl("""writeonly buffer Hits { Hit hits[]; }; layout(location = 0) rayPayloadEXT Hit hit;
        layout(location = 1) callableDataEXT int number;
        void main() {
            uint i = gl_LaunchIDEXT.x;
            hit = NONE, number = 1;
            traceRayEXT(world, 0, 255, 0, 0, i, vec3(0), 0, vec3(1), 1, 0);
            executeCallableEXT(i, 1);
            hit.extra = number, hits[i] = hit;
        }""")
    miss = [
        glsl(PAYLOAD + "uniform Sky { float sky; }; void main() { hit.t = sky + N; }", defines={"N": n}) for n in (1, 2)
    ]
    call = "layout(location = 1) callableDataInEXT int number; void main() { number += N; }"
    shaders = rg.RayPipeline(generate, miss=miss, callable=[glsl(call, defines={"N": n}) for n in (10, 20, 30)])
    graph = casting(rg.AccelerationStructure([], [], []), rays_at(rng, 5), shaders)
    del graph["rays"]
    graph["sky"] = 0.5
    hits = traced(device, graph)
    assert hits["t"].tolist() == [1.5, 2.5, -1, -1, -1] and hits["extra"].tolist() == [11, 21, 31, 31, 31]


def test_a_hit_shader_traces_on(device, rng):
    parts, rays = scene(rng), rays_at(rng)
    again = glsl(PAYLOAD + """hitAttributeEXT vec2 at; layout(location = 1) rayPayloadEXT Hit next;
        void main() {
            hit = NONE;
            float near = gl_HitTEXT + 0.01;
            traceRayEXT(world, 0, 255, 1, 0, 0, gl_WorldRayOriginEXT, near, gl_WorldRayDirectionEXT, 100, 1);
            hit = next;
        }""")  # fmt: skip
    groups, world = (rg.HitGroup(again), rg.HitGroup(SHADERS / "hit.rchit")), rg.AccelerationStructure(*parts)
    with pytest.raises(rg.ShaderError, match=r"traces rays itself.*recursion=2"):
        rg.plan(casting(world, rays, with_groups(*groups)), (1, 1))
    found, beyond = traced(device, casting(world, rays, with_groups(*groups, recursion=2))), rays.copy()
    beyond["near"] = np.maximum(cast(rays, *parts)["t"] + 0.01, 0)
    assert_same(found, cast(beyond, *parts))


def test_an_indirect_launch(device, rng):
    parts, rays, graph = scene(rng), rays_at(rng), rg.Graph()
    graph.buffer("launch", np.uint32([200, 1, 1]))
    hits = traced(device, casting(rg.AccelerationStructure(*parts), rays, graph=graph, indirect="launch"))
    assert_same(hits[:200], cast(rays[:200], *parts))
    assert not hits[200:]["t"].any()


@pytest.mark.parametrize("stage", ["compute", "vertex", "fragment"])
def test_ray_queries(device, rng, stage):
    needs(device, "ray_queries")
    parts, rays = scene(rng), rays_at(rng)
    world = rg.AccelerationStructure(*parts)
    if stage == "compute":
        assert_same(traced(device, casting(world, rays, SHADERS / "query.comp")), cast(rays, *parts))
        return
    head, graph = f'#version 460\n#include "{(SHADERS / "query.glsl").as_posix()}"\n', rg.Graph()
    packed = "Hit hit = cast_ray(uint({})); {} = vec4(hit.t, hit.object + 256 * hit.primitive, hit.at);"
    own = {each: packed.format(*names) if each == stage else "" for each, names in
           (("vertex", ("gl_VertexIndex", "found")), ("fragment", ("gl_FragCoord.x", "color")))}  # fmt: skip
    vertex = f"""layout(location = 0) flat out vec4 found; void main() {{ found = vec4(0); {own["vertex"]}
        gl_Position = vec4((gl_VertexIndex + 0.5) / 150 - 1, 0, 0, 1); }}"""
    fragment = (
        f"layout(location = 0) flat in vec4 found; out vec4 color; void main() {{ color = found; {own['fragment']} }}"
    )
    shaders = rg.Pipeline(
        vertex=rg.Shader(source=head + vertex), fragment=rg.Shader(source=head + fragment), topology="points"
    )
    graph.image("screen", "rgba32f")
    graph.render_pass("draw", color="screen").draw(shaders, count=300, bind={"world": world, "rays": rays})
    (row,), expected = rg.render(graph, (300, 1), device=device), cast(rays, *parts)
    np.testing.assert_array_equal(row[:, 1], expected["object"] + 256 * expected["primitive"])
    np.testing.assert_allclose(row[:, [0, 2, 3]], np.c_[expected["t"], expected["at"]], atol=2e-3)


@pytest.mark.parametrize(("language", "query"), [("hlsl", False), ("slang", True)])
def test_one_file_of_hlsl_or_slang(device, rng, language, query):
    pytest.importorskip("slangpy")
    needs(device, "ray_queries" if query else "ray_pipelines")
    (meshes, which, transforms), rays, file = (
        scene(rng),
        rays_at(rng),
        rg.Shader(SHADERS / "all.hlsl", language=language),
    )
    shaders = file if query else rg.RayPipeline(file, miss=[file], hit=[rg.HitGroup(file, any=file)])
    found = traced(device, casting(rg.AccelerationStructure(meshes, which, transforms, opaque=False), rays, shaders))
    expected = cast(rays, meshes, which, transforms, keep=lambda _, primitives: query | (primitives % 2 == 0))
    assert_same(found, expected)
    np.testing.assert_allclose(found["more"], expected_uv(expected, meshes, which), atol=3e-3)


@pytest.fixture
def copied(tmp_path):
    for name in ("common.glsl", "cast.rgen", "none.rmiss", "uv.rchit"):
        shutil.copy(SHADERS / name, tmp_path)
    return rg.RayPipeline(tmp_path / "cast.rgen", miss=tmp_path / "none.rmiss", hit=rg.HitGroup(tmp_path / "uv.rchit"))


def test_baked_shaders_need_no_compiler(device, rng, copied, tmp_path, monkeypatch):
    parts, rays = scene(rng), rays_at(rng)
    assert main(["bake", str(tmp_path)]) == 0
    monkeypatch.setenv("PATH", "")
    assert_same(traced(device, casting(rg.AccelerationStructure(*parts), rays, copied)), cast(rays, *parts))


def test_an_edit_is_taken_up(device, rng, copied, tmp_path):
    graph, miss = casting(rg.AccelerationStructure(*scene(rng)), rays_at(rng), copied), tmp_path / "none.rmiss"
    with rg.Renderer(graph, (1, 1), device=device, reload=True) as renderer:
        before = hits_of(renderer)
        miss.write_text(miss.read_text().replace("hit = NONE;", "hit = NONE; hit.t = -7;"))
        end = time.monotonic() + 30
        while (after := hits_of(renderer))["t"].min() == -1 and time.monotonic() < end:
            time.sleep(0.02)
    np.testing.assert_array_equal(after["t"], np.where(before["object"] < 0, -7, before["t"]))


def test_an_array_of_structures_and_a_shader_record(device, rng):
    (meshes, which, transforms), rays, others = scene(rng), rays_at(rng), placements(rng, 6)
    text = (SHADERS / "cast.rgen").read_text().partition('"common.glsl"')[2].replace("(world,", "(worlds[chosen],")
    record = "uniform accelerationStructureEXT worlds[2]; layout(shaderRecordEXT) buffer Record { int chosen; };"
    shaders = rg.RayPipeline(glsl(record + text), hit=rg.HitGroup(SHADERS / "hit.rchit"))
    graph = casting(rg.AccelerationStructure(meshes, which, transforms), rays, shaders)
    graph["worlds"] = [graph["world"], rg.AccelerationStructure(meshes, which, others)]
    with rg.Renderer(graph, (1, 1), device=device) as renderer:
        for graph["chosen"], placed in enumerate((transforms, others)):
            assert_same(hits_of(renderer), cast(rays, meshes, which, placed))


def test_a_batch(device, rng):
    parts, scans = scene(rng), [rays_at(rng) for _ in range(3)]
    graph = casting(rg.AccelerationStructure(*parts), scans[0])
    graph.remove("hits")
    graph.buffer("hits", nbytes=HIT.itemsize * len(scans[0]))
    frames = rg.render_batch(graph, (1, 1), [{"rays": rays} for rays in scans], read=["hits"], device=device)
    for frame, rays in zip(frames, scans, strict=True):
        assert_same(frame["hits"].view(HIT), cast(rays, *parts))
