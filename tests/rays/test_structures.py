"""Acceleration structures follow their meshes and objects, and agree with numpy."""

import pickle

import numpy as np
import pytest
from rays.caster import (
    HIT,
    RAY,
    SHADERS,
    assert_same,
    cast,
    casting,
    expected_uv,
    hits_of,
    pipeline,
    placements,
    rays_at,
    scene,
    skinned,
    soup,
    traced,
)
from robustness.test_interrupts import at_each_place

import rendergraph as rg


def steps(renderer):
    return [step.name for step in renderer.plan._schedule.steps[:-1]]


def test_hits_agree_with_numpy_and_the_structure_is_built_once(device, rng):
    parts, rays = scene(rng), rays_at(rng)
    with rg.Renderer(casting(rg.AccelerationStructure(*parts), rays), (1, 1), device=device) as renderer:
        for builds in (['gather "world"', 'build "world"'], [], []):
            assert_same(hits := hits_of(renderer), cast(rays, *parts))
            assert steps(renderer) == [*builds, "cast"]
    np.testing.assert_array_equal(hits["more"][:, 0], np.maximum(hits["object"], 0))


def test_a_still_structure_gets_steady_frames_until_it_moves(device, rng):
    (meshes, which, transforms), rays = scene(rng), rays_at(rng)
    world = rg.AccelerationStructure(meshes, which, transforms)
    with rg.Renderer(casting(world, rays), (1, 1), device=device) as renderer:
        for _ in range(2):
            for _ in range(6):
                renderer.render()
            assert renderer._engine._steady and steps(renderer) == ["cast"]
            world.update(transforms=(transforms := np.roll(transforms, 1, axis=0).astype("f4")))
            renderer.render()
            assert 'build "world"' in steps(renderer)
        assert_same(hits_of(renderer), cast(rays, meshes, which, transforms))


def test_moving_records_nothing_and_leaves_frames_in_flight_alone(device, rng):
    (meshes, which, transforms), rays = scene(rng), rays_at(rng)
    world = rg.AccelerationStructure(meshes, which, transforms)
    with rg.Renderer(casting(world, rays), (1, 1), device=device) as renderer:
        for _ in range(5):
            hits_of(renderer)
        before, frames = renderer.stats.recordings, []
        for turn in range(8):
            if turn != 4:
                transforms = placements(rng, 6)
                which = rng.permutation(which) if turn % 3 == 0 else which
                world.update(transforms=transforms, which=which if turn % 3 == 0 else None)
            frames.append((renderer.render(read=["hits"]), which, transforms))
        assert renderer.stats.recordings == before
        for frame, which, transforms in frames:
            assert_same(frame["hits"], cast(rays, meshes, which, transforms))


def test_two_renderers_share_moving_objects_which_outlive_them(device, rng):
    (meshes, which, transforms), rays = scene(rng), rays_at(rng)
    graph, frames = casting(world := rg.AccelerationStructure(meshes, which, transforms), rays), []
    with rg.Renderer(graph, (1, 1), device=device) as one, rg.Renderer(graph, (1, 1), device=device) as other:
        for renderers in ([one], [one], [one], [one, other], [other], [], [other], [other], [other, one], [one]):
            world.update(transforms=(transforms := placements(rng, 6)))
            frames += [(each.render(read=["hits"]), transforms) for each in renderers]
        copy = pickle.loads(pickle.dumps(world))
        for frame, placed in frames:
            assert_same(frame["hits"], cast(rays, meshes, which, placed))
    np.testing.assert_array_equal([world.transforms, copy.transforms], [transforms, transforms])
    assert world._transforms.base is None


def test_the_number_of_objects_may_change(device, rng):
    (meshes, *objects), rays = scene(rng), rays_at(rng)
    world = rg.AccelerationStructure(meshes, *objects)
    with rg.Renderer(casting(world, rays), (1, 1), device=device) as renderer:
        for count in (6, 9, 0, 4, 90):
            which, transforms = np.arange(count) % 3, placements(rng, count)
            world.update(which=which, transforms=transforms[:, :3])
            assert_same(hits_of(renderer), cast(rays, meshes, which, transforms), least=min(count, 20))


def test_mesh_updates_are_followed_by_every_renderer(device, rng):
    (meshes, which, transforms), rays = scene(rng), rays_at(rng)
    graph = casting(rg.AccelerationStructure(meshes, which, transforms), rays, pipeline("uv.rchit"))
    bigger, frames = soup(rng, 20, indexed=False), []
    updates = [
        lambda: None,
        *[lambda: meshes[0].update(position=rng.uniform(-1, 1, (16, 3)))] * 3,  # built anew, and then refitted
        lambda: meshes[0].update(soup(rng).indices),
        lambda: meshes[2].update(uv=rng.random((16, 2))),
        lambda: meshes[1].update(**bigger.attributes),
    ]
    with rg.Renderer(graph, (1, 1), device=device) as one, rg.Renderer(graph, (1, 1), device=device) as other:
        for update in updates:
            update()
            expected = cast(rays, meshes, which, transforms)
            uv = expected_uv(expected, meshes, which)
            frames += [(each.render(read=["hits"]), expected, uv) for each in (one, other)]
        for frame, expected, uv in frames:
            assert_same(frame["hits"], expected)
            np.testing.assert_allclose(frame["hits"]["more"], uv, atol=3e-3)


def test_still_meshes_are_compacted_and_moving_ones_refitted(device, rng):
    mesh, built = soup(rng, 200, indexed=False), device._context.mesh_trees._built
    graph = casting(rg.AccelerationStructure([mesh], [0], placements(rng, 1)), rays_at(rng))
    with rg.Renderer(graph, (1, 1), device=device) as renderer:
        history = []
        for _ in range(4):
            hits_of(renderer)
            history.append((built[mesh].tree.nbytes, built[mesh].refits))
            mesh.update(position=mesh.attributes["position"] * 1.1)
    assert [refits for _, refits in history] == [0, 0, 1, 2]
    assert history[0][0] < history[1][0] or device.info.kind == "cpu"  # lavapipe's trees have nothing to spare


@pytest.mark.parametrize("indexed", [True, False])
def test_a_mesh_that_a_pass_writes_is_built_inside_the_frame(device, rng, indexed):
    graph, rest, expected = skinned(rng, rays_at(rng), indexed)
    broken = rest.copy()
    broken[1, 1], broken[7, 0] = np.nan, np.inf
    with rg.Renderer(graph, (1, 1), device=device) as renderer:
        assert steps(renderer) == [
            'clear "skin"',
            "deform",
            'gather "world"',
            'build the meshes of "world"',
            'build "world"',
            "cast",
        ]
        for points, stretch in ((rest, 1.0), (rest, 1.5), (broken, 1.25), (rest, 0.75)):
            graph.passes["deform"]["rest"], graph.passes["deform"]["stretch"] = points, stretch
            hits, uv = expected(points, stretch)
            assert_same(found := hits_of(renderer), hits)
            np.testing.assert_allclose(found["more"], uv, atol=5e-3)


@pytest.mark.parametrize("turns", [1, 3])
def test_transforms_that_a_pass_writes(device, rng, turns):
    (meshes, which, transforms), rays, graph = scene(rng), rays_at(rng), rg.Graph()
    graph.buffer("places", transforms)
    with graph.loop("steps", turns):
        graph.compute_pass("move", SHADERS / "move.comp", threads=6)
        casting(rg.AccelerationStructure(meshes, which, "places"), rays, graph=graph)
    with rg.Renderer(graph, (1, 1), device=device) as renderer:
        for _ in range(2):
            transforms[:, 0, 3] += 0.25 * turns
            assert_same(hits_of(renderer), cast(rays, meshes, which, transforms))


def test_what_cannot_be_hit_is_not(device, rng):
    (meshes, _, transforms), rays = scene(rng, 12), rays_at(rng, 600)
    holed = meshes[0].attributes["position"].copy()
    holed[2, 1], holed[5, 0], holed[9, 2] = np.nan, -np.inf, np.nan
    meshes += [
        rg.Mesh(meshes[0].indices, position=holed),
        rg.Mesh(position=np.full((6, 3), np.nan)),
        rg.Mesh(position=np.zeros((0, 3))),
        rg.Mesh([], position=np.eye(3)),
    ]
    which = [3, 4, 5, 6, 0, 1, 0, 1, 0, 1, 3, 2]
    transforms[4, :3, :3], transforms[5, :3, 1], transforms[6, 1, 3] = 0, transforms[5, :3, 0], np.nan
    transforms[7, 0, 0], transforms[8, 2] = np.inf, 0
    rays["origin"][0, 1], rays["direction"][1, 0], rays["direction"][2], rays["far"][3] = np.nan, np.inf, 0, -1
    with np.errstate(invalid="ignore"):
        expected = cast(rays, meshes, which, transforms)
    assert_same(traced(device, casting(rg.AccelerationStructure(meshes, which, transforms), rays)), expected)
    assert set(expected["object"]) == {-1, 0, 9, 10, 11}


@pytest.mark.parametrize("meshes", [[], [rg.Boxes([], [])]])
def test_no_objects(device, rng, meshes):
    hits = traced(device, casting(rg.AccelerationStructure(meshes, [], []), rays_at(rng), pipeline("uv.rchit")))
    assert (hits["object"] == -1).all()


def test_masks(device, rng):
    parts, rays = scene(rng), rays_at(rng)
    world = rg.AccelerationStructure(*parts, mask=[1, 16, 8, 0, 255, 240])
    assert_same(traced(device, casting(world, rays)), cast(rays, *parts, keep=lambda index, _: index % 2 == 0))


def test_a_once_pass_runs_again_after_a_move(device, rng):
    (meshes, which, transforms), rays = scene(rng), rays_at(rng)
    world = rg.AccelerationStructure(meshes, which, transforms)
    with rg.Renderer(casting(world, rays, once=True), (1, 1), device=device) as renderer:
        for _ in range(3):
            assert_same(hits_of(renderer), cast(rays, meshes, which, transforms))
            hits_of(renderer)
            assert renderer.plan.passes == []
            world.update(transforms=(transforms := placements(rng, 6)))


def test_another_structure_under_the_same_name_and_a_pickle(device, rng):
    (meshes, which, transforms), rays = scene(rng), rays_at(rng)
    graph = casting(rg.AccelerationStructure(meshes, which, placements(rng, 6)), rays)
    with rg.Renderer(graph, (1, 1), device=device) as renderer:
        hits_of(renderer), hits_of(renderer)
        graph["world"] = rg.AccelerationStructure(meshes, which, transforms)
        assert_same(hits_of(renderer), cast(rays, meshes, which, transforms))
    assert_same(traced(device, pickle.loads(pickle.dumps(graph))), cast(rays, meshes, which, transforms))


def test_a_report_shows_the_builds_and_changes_nothing(device, rng, tmp_path):
    (meshes, which, transforms), rays = scene(rng), rays_at(rng)
    world = rg.AccelerationStructure(meshes, which, placements(rng, 6))
    with rg.Renderer(casting(world, rays), (1, 1), device=device) as renderer:
        hits_of(renderer)
        world.update(transforms=transforms)
        renderer.report(tmp_path / "frame.html")
        assert "cast.rgen" in (page := (tmp_path / "frame.html").read_text()) and "build &quot;world&quot;" in page
        assert_same(hits_of(renderer), cast(rays, meshes, which, transforms))


def test_two_structures_under_one_name_share_a_mesh(device, rng):
    (meshes, which, transforms), rays, others = scene(rng), rays_at(rng), placements(rng, 6)
    graph = casting(rg.AccelerationStructure(meshes, which, transforms), rays)
    graph.buffer("more", np.zeros(len(rays), HIT))
    second = {"world": rg.AccelerationStructure(meshes, which, others), "hits": "more"}
    graph.ray_pass("second", pipeline(), threads=len(rays), bind=second)
    with rg.Renderer(graph, (1, 1), device=device) as renderer:
        for _ in range(2):
            frame = renderer.render(read=["hits", "more"])
            assert_same(frame["hits"], cast(rays, meshes, which, transforms))
            assert_same(frame["more"], cast(rays, meshes, which, others))
            meshes[1].update(position=rng.uniform(-1, 1, (36, 3)))
        assert renderer.plan.reads["second"] >= {"world #2"}
        with pytest.raises(rg.GraphError, match="only rays can look into"):
            renderer.read("world")


@pytest.mark.slow
@pytest.mark.one_driver
def test_ctrl_c_anywhere_leaves_the_structure_right(device, rng):
    def wall(depth, copies):
        return np.tile([[-9, -9, depth], [9, -9, depth], [0, 9, depth]], (copies, 1))

    rays, matrix = np.array([((0, 0, -1), 0, (0, 0, 1), 1e6)], RAY), np.eye(4, dtype="f4")[None]
    mesh = rg.Mesh(position=wall(0, 1), uv=np.zeros((3, 2)))
    graph = casting(rg.AccelerationStructure([mesh], [0], matrix), rays, pipeline("uv.rchit"))

    def prepare(turn):
        if turn % 2:
            copies = 1 + (turn % 6 == 1)
            mesh.update(position=wall(turn, copies), uv=np.full((3 * copies, 2), float(turn)))
        if turn % 6 == 3:
            graph["world"] = rg.AccelerationStructure([rg.Mesh(**mesh.attributes), mesh], [1], matrix)

    def move_and_render(turn):
        matrix[0, 2, 3] = 2 * turn
        graph["world"].update(transforms=matrix)
        renderer.render()

    def verify(turn):
        (hit,), depth = hits_of(renderer), mesh.attributes["position"][0, 2]
        expected = 1 + depth + graph["world"].transforms[0, 2, 3], depth
        np.testing.assert_allclose((hit["t"], hit["more"][0]), expected, rtol=1e-5)

    with rg.Renderer(graph, (1, 1), device=device) as renderer:
        assert len(at_each_place(prepare, move_and_render, verify, ("engine/structures", "graph/structures.py"))) > 150
