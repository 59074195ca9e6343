"""What is planned and what is refused. Neither needs a device that traces rays."""

import itertools
from collections import Counter
from dataclasses import replace

import numpy as np
import pytest
from planner.checker import Fault, check, written_out
from rays.caster import BALL, SHADERS, casting, glsl, pipeline, placements, rays_at, skinned, soup, traced, with_groups
from robustness.test_wrong_arguments import JUNK

import rendergraph as rg
from rendergraph.binding.binder import Binder
from rendergraph.planner import loops
from rendergraph.planner.model import Request
from rendergraph.planner.pipeline import estimate, schedule

RNG = np.random.default_rng(1)
CALLS = "layout(location = 0) callableDataEXT int n; void main() { executeCallableEXT(0, 0); }"
MESH, RAYS, EYE = soup(RNG), rays_at(RNG, 4), np.eye(4)[None]


def planned(graph, **request):
    return schedule(Binder(graph).bound().outline, Request((1, 1), **request), estimate)


def kinds(graph, **request):
    return [step.name if step.declared else step.kind for step in planned(graph, **request).steps[:-1]]


def moving_in_a_loop(moves_inside):
    graph = rg.Graph()
    graph.buffer("places", placements(RNG, 2))
    graph.compute_pass("start", SHADERS / "move.comp", threads=2)
    with graph.loop("turns", 3):
        casting(rg.AccelerationStructure([MESH], [0, 0], "places"), RAYS, graph=graph)
        if moves_inside:
            graph.compute_pass("move", SHADERS / "move.comp", threads=2)
    return graph


def test_a_build_comes_before_the_first_use_and_after_each_write():
    graph = moving_in_a_loop(False)
    graph.ray_pass("again", pipeline(), threads=4)
    graph.compute_pass("move", SHADERS / "move.comp", threads=2)
    graph.ray_pass("moved", pipeline(), threads=4)
    build = ["gather", "build"]
    assert kinds(graph) == ["start", *build, "loop", "cast", "turn", "again", "move", *build, "moved"]
    assert kinds(moving_in_a_loop(True)) == ["start", "loop", *build, "cast", "move", "turn"]


def test_nothing_is_built_for_a_pass_that_does_not_run():
    graph, _, _ = skinned(RNG, RAYS)
    graph.render_pass("clear", color="screen")
    assert kinds(graph, disabled=frozenset({"cast"})) == ["clear"]


def test_scratch_memory_is_transient_and_shared():
    plan = rg.plan(skinned(RNG, RAYS)[0], (1, 1))
    places = plan._schedule.placements
    assert {"scratch(world)", "scratch(meshes of world)", "triangles(world)", "objects(world)"} < places.keys()
    assert plan.transient_bytes < plan.unaliased_bytes
    assert 'build "world"' in str(plan) and "build" in plan.mermaid() and "cast" in plan._repr_svg_()
    assert "world" in plan.reads["cast"]


@pytest.mark.parametrize("make", [lambda: skinned(RNG, RAYS)[0], lambda: moving_in_a_loop(True)])
def test_the_checker_passes_the_plan_and_misses_no_barrier(make):
    whole = written_out(planned(make()), {"turns": 3})
    check([whole] * 3)
    tried = 0
    for index, wave in enumerate(whole.waves):
        for barrier in (each for each in wave.barriers if "world" in (each.resource or "")):
            for weaker in ((), (barrier._replace(target_access=0),)):
                others = tuple(each for each in wave.barriers if each is not barrier)
                waves = *whole.waves[:index], wave._replace(barriers=others + weaker), *whole.waves[index + 1 :]
                if wave.steps and any(use.resource == barrier.resource for step in wave.steps for use in step.uses):
                    tried += 1
                    with pytest.raises(Fault):
                        check([replace(whole, waves=waves)] * 3)
    assert tried >= 12


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: rg.AccelerationStructure([np.eye(3)], [0], EYE), "needs a Mesh or Boxes"),
        (lambda: rg.AccelerationStructure([MESH], [1], EYE), "there are 1 meshes"),
        (lambda: rg.AccelerationStructure([MESH], [0.5], EYE), "needs integers"),
        (lambda: rg.AccelerationStructure([MESH], 0, EYE), "flat array"),
        (lambda: rg.AccelerationStructure([MESH], [0, 0], EYE), "a matrix for each of 2"),
        (lambda: rg.AccelerationStructure([MESH], [0], EYE, mask=256), "from 0 to 255"),
        (lambda: rg.AccelerationStructure([MESH], [0], EYE, hit_group=[0, 0]), "one for each of 1"),
        (lambda: rg.AccelerationStructure([MESH], [0], placements(RNG, 1).swapaxes(1, 2)), "last column"),
        (
            lambda: rg.AccelerationStructure([MESH], [0], EYE).update(transforms=placements(RNG, 1).swapaxes(1, 2)),
            "last col",
        ),
        (lambda: rg.AccelerationStructure([MESH], [0], EYE).update(which=[0, 0]), "a matrix for each of 2"),
        (lambda: rg.Boxes([[0, 0, 0]], [[1, -1, 1]]), "box 0 runs"),
        (lambda: rg.Boxes([[0, np.nan, 0]], [[1, 1, 1]]), "box 0 runs"),
        (lambda: rg.Boxes([[0, 0]], [[1, 1]]), r"\(boxes, 3\)"),
        (lambda: rg.RayPipeline(None), "needs a shader"),
        (lambda: rg.RayPipeline("a.rgen", hit=["a.rchit"]), "needs a HitGroup"),
        (lambda: rg.Graph().ray_pass("p", "a.rgen", threads=1), "needs a RayPipeline"),
        (lambda: rg.Graph().ray_pass("p", pipeline()), "either threads= or indirect="),
    ],
)
def test_wrong_arguments(make, message):
    with pytest.raises(rg.GraphError, match=rf"test_plans.py:\d+.*{message}"):
        make()


@pytest.mark.parametrize("count", [2, 1000])
def test_transposed_matrices_are_refused_though_the_last_object_is_at_the_origin(count):
    world = rg.AccelerationStructure([MESH], [0] * count, np.repeat(EYE, count, axis=0))
    transposed = np.float32([*placements(RNG, count - 1), np.eye(4)]).swapaxes(1, 2)
    with pytest.raises(rg.GraphError, match="last column"):
        world.update(transforms=transposed)
    assert (world.transforms == EYE).all()


def one(mesh=MESH, transforms=EYE, **options):
    return rg.AccelerationStructure([mesh], [0], transforms, **options)


@pytest.mark.parametrize(
    ("world", "shaders", "message"),
    [
        (np.eye(4), pipeline(), "needs an AccelerationStructure"),
        (one(hit_group=1), pipeline(), "objects of hit group 1"),
        (one(rg.Boxes([0, 0, 0], [1, 1, 1])), pipeline(), "Boxes in hit group 0, which has no intersection"),
        (one(), with_groups(rg.HitGroup(intersection=glsl(BALL))), "a mesh in hit group 0, which has an intersection"),
        (one(rg.Mesh(point=np.eye(3))), pipeline(), 'mesh 0 lacks "position"'),
        (one(rg.Mesh(position=np.eye(3))), pipeline("uv.rchit"), 'mesh 0 lacks "uv"'),
        (one(rg.Mesh(position=np.eye(3), uv=rg.per_instance(np.eye(3)))), pipeline("uv.rchit"), "each instance"),
        (one(rg.Mesh([0, 1], position=np.eye(3))), pipeline(), "three corners each"),
        (one(rg.Mesh([0, 1, 9], position="few")), pipeline(), "index 9 is past its 3 vertices"),
        (one(rg.Mesh("few", position=np.eye(3))), pipeline(), "indices in an array"),
        (one(rg.Mesh(position="nowhere")), pipeline(), 'no buffer "nowhere"'),
        (one(transforms="few"), pipeline(), "a 4x4 or 3x4 matrix"),
        (one(transforms="unwritten"), pipeline(), "no earlier pass writes"),
        (one(), rg.RayPipeline(glsl(CALLS)), r"callable shader 0.*RayPipeline\(callable="),
    ],
)  # fmt: skip
def test_what_does_not_fit_is_refused_before_the_driver_sees_it(world, shaders, message):
    graph = casting(world, RAYS, shaders)
    graph.buffer("few", np.eye(3))
    graph.buffer("unwritten", nbytes=64)
    with pytest.raises(rg.Error, match=message):
        rg.plan(graph, (1, 1))


def test_a_device_without_rays_says_so(device, monkeypatch):
    adapter = device._gpu.adapter
    monkeypatch.setattr(adapter, "features", adapter.features - {"accelerationStructure"})
    assert device.features.isdisjoint({"ray_pipelines", "ray_queries"})
    with pytest.raises(rg.DeviceError, match=r'"ray_pipelines" or "ray_queries" in device\.features'):
        traced(device, casting(one(), RAYS))


def test_a_device_that_is_opened_without_rays_keeps_the_rest_and_names_the_option(device, rng):
    with rg.Device(device.info, rays=False) as plain:
        assert plain.features == device.features - {"ray_pipelines", "ray_queries"}
        assert not [name for name in plain._gpu.extensions if "ray_" in name or "acceleration" in name]
        with pytest.raises(rg.DeviceError, match=r"Leave out Device\(rays=False\)"):
            traced(plain, casting(one(), RAYS))


def with_options(meshes=(MESH,), which=(0,), transforms=EYE, **options):
    return casting(rg.AccelerationStructure(meshes, which, transforms, **options), RAYS)


def updated(**options):
    (graph := with_options())["world"].update(**options)
    return graph


def with_boxes(lows=(0, 0, 0), highs=(1, 1, 1)):
    return casting(one(rg.Boxes(lows, highs)), RAYS, with_groups())


def with_shaders(generate=SHADERS / "cast.rgen", closest=None, **options):
    return casting(one(), RAYS, rg.RayPipeline(generate, **{"hit": [rg.HitGroup(closest)], **options}))


@pytest.mark.parametrize(
    ("make", "names"),
    [
        (with_options, "meshes which transforms hit_group mask opaque"),
        (updated, "which transforms hit_group mask opaque"),
        (with_boxes, "lows highs"),
        (with_shaders, "generate closest miss hit callable recursion"),
    ],
)
def test_any_junk_works_or_gives_one_of_our_errors(make, names):
    refused = 0
    for name, value in itertools.product(names.split(), JUNK):
        try:
            rg.plan(make(**{name: value}), (1, 1))
        except rg.Error:
            refused += 1
    assert refused > 0.7 * len(JUNK) * len(names.split())


def random_graph(rng):
    graph, shaders = rg.Graph(), pipeline("uv.rchit")
    graph.buffer("hits", nbytes=64, persistent=True)
    for name in ("places", "spare"):
        graph.buffer(name, placements(RNG, 2))
    graph.buffer("skin", nbytes=32 * 16, persistent=True)
    graph["rays"], graph["rest"], graph["stretch"] = RAYS, MESH.attributes["position"], 1.0
    skin = rg.Mesh(MESH.indices, position="skin", uv="skin.uv")
    worlds = [one(), one(transforms="places"), one(skin), rg.AccelerationStructure([MESH, skin], [0, 1], "places")]
    numbers, turns = itertools.count(), {}

    def add(depth):
        name, choice, options = str(next(numbers)), rng.integers(5 if depth < 2 else 4), {"enabled": rng.random() < 0.9}
        if choice == 0:
            graph.compute_pass(name, SHADERS / "move.comp", threads=2, **options)
        elif choice == 1:
            graph.compute_pass(name, SHADERS / "deform.comp", threads=16, **options)
        elif choice < 4:
            graph.ray_pass(name, shaders, threads=2, bind={"world": worlds[rng.integers(4)]}, **options)
        else:
            turns[name] = int(rng.integers(1, 4))
            with graph.loop(name, turns[name], swap=("places", "spare") if rng.random() < 0.3 else None):
                for _ in range(rng.integers(1, 4)):
                    add(depth + 1)

    graph.compute_pass("deform", SHADERS / "deform.comp", threads=16)
    graph.ray_pass("first", shaders, threads=2, bind={"world": worlds[rng.integers(4)]})
    for _ in range(6):
        add(0)
    return graph, turns


def test_in_random_graphs_every_trace_finds_a_current_structure():
    builds = 0
    for seed in range(40):
        graph, turns = random_graph(np.random.default_rng(seed))
        plan = planned(graph, disabled=frozenset(name for name, each in graph.passes.items() if not each.enabled))
        check([whole := written_out(plan, turns)] * 2)
        named = [pace.names for pace in loops.written_out(plan.waves, turns) for _ in pace.wave.steps]
        writes, gathered, current = Counter(), {}, {}
        for step, names in zip(whole.steps, named, strict=True):
            for use in (use for use in step.uses if use.resource.startswith("world")):
                sources = plan.resources[use.resource].sources
                now = [(names.get(each, each), writes[names.get(each, each)]) for each in sources]
                if step.kind == "gather":
                    gathered[use.resource] = now
                elif step.kind == "build":
                    current[use.resource], builds = gathered.pop(use.resource), builds + 1
                elif step.declared:
                    assert current[use.resource] == now, seed
            writes.update(use.resource for use in step.uses if use.writes)
    assert builds > 150
