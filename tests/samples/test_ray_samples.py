"""The samples that trace rays, against physics and geometry."""

import dataclasses

import numpy as np
import pytest
from lessons import Lesson
from rays.caster import RAY, cast, needs

import rendergraph as rg
from rendergraph.tools import samples
from rendergraph.tools.cli import main


def as_rays(origins, directions, far):
    rays = np.zeros(len(directions), RAY)
    rays["origin"], rays["direction"], rays["far"] = origins, directions, far
    return rays


def test_paths_accumulate_until_something_changes_and_the_furnace_is_white(device):
    needs(device, "ray_pipelines")
    sample = samples.load("path_tracing")
    (graph, update), now = sample.start(), next(sample.moments((24, 14)))
    moved = dataclasses.replace(now, camera=rg.Camera((0, 3, 6)).look_at((0, 0, 0)))
    furnace = dataclasses.replace(now, switches=frozenset({"furnace"}))
    with rg.Renderer(graph, now.size, device=device) as renderer:
        frames = []
        for moment in (*[now] * 16, moved, furnace, furnace, dataclasses.replace(furnace, mode=2)):
            update(moment)
            frames.append(renderer.render(read=["light"])["light"])
    assert [frame[0, 0, 3] for frame in frames] == [*range(2, 34, 2), 2, 2, 4, 2]
    early, late = (np.abs(frames[n] - frames[15])[..., :3].mean() for n in (0, 7))
    assert 0 < late < early / 2
    white, cut_short = frames[-2][..., :3], frames[-1][..., :3]
    assert white.mean() > 0.998 and white.max() < 1 + 1e-5 and cut_short.mean() < 0.95


def test_shadows_follow_the_moving_things(device):
    lesson = Lesson(device, "ray_traced_shadows", (64, 36))
    _, sunlit, position = lesson.render(2, time=2.0, read=["sunlit", "position"])
    ground = (position[..., 3] == 1) & (np.abs(position[..., 1]) < 1e-4) & (np.abs(position[..., [0, 2]]).max(-1) < 5)
    world, points = lesson.graph["world"], position[ground][::3, :3] + (0, 0.004, 0)
    rays = as_rays(points, np.tile(lesson.graph["to_sun"], (len(points), 1)), 100)
    shaded = cast(rays, world.meshes, world.which[1::6], lesson.module["dance"](2.0)[1::6])["object"] >= 0
    assert shaded.sum() >= 4 and not sunlit[ground][::3][shaded].any()
    rays = as_rays(lit := position[ground & (sunlit == 1)][:, :3], np.tile(lesson.graph["to_sun"], (len(lit), 1)), 100)
    assert len(lit) > 200 and len(lit) < ground.sum()
    centres = lesson.module["dance"](2.0)[1:][world.which[1:] != 3, :3, 3]  # of all but the rings
    aside = np.cross(centres[:, None] - rays["origin"], rays["direction"])
    assert np.linalg.norm(aside, axis=-1).min() > 0.15


def test_a_scan_agrees_with_numpy(device):
    needs(device, "ray_pipelines")
    lesson = Lesson(device, "lidar", (8, 8), beams="4")
    module, world = lesson.module, lesson.graph["world"]
    with rg.Renderer(lesson.graph, (8, 8), device=device) as renderer:
        lesson.pose()
        cloud = module["scan"](lesson.graph, renderer, pose := module["pose_at"](3.0))["cloud"]
    assert cloud.shape == (4 * 4096, 4)
    beam, column = np.divmod(chosen := np.arange(0, len(cloud), 173), 4096)
    rise, bearing = (
        np.interp(beam + 0.5, (0, 4), (module["LOWEST"], module["HIGHEST"])),
        (column + 0.5) / 4096 * 2 * np.pi,
    )
    directions, pose = (
        np.c_[np.cos(rise) * np.cos(bearing), np.sin(rise), np.cos(rise) * np.sin(bearing)],
        np.array(pose),
    )
    hits = cast(as_rays(pose[:3, 3], directions @ pose[:3, :3].T, 60), world.meshes, world.which, world.transforms)
    assert len(set(hits["object"])) > 10
    np.testing.assert_allclose(cloud[chosen, :3], np.maximum(hits["t"], 0)[:, None] * directions, atol=0.03)
    np.testing.assert_array_equal(cloud[chosen, 3] > 0, hits["object"] >= 0)


@pytest.mark.parametrize("name", ["path_tracing", "ray_traced_shadows", "lidar"])
def test_a_device_without_rays_gets_one_line(name, device, tmp_path, capsys):
    if "ray_pipelines" in device.features:
        pytest.skip("the device has them")
    assert main(["sample", name, "--size", "8x8", "--out", str(tmp_path / "out.png")]) == 1
    (line,) = capsys.readouterr().err.splitlines()
    assert "ray_pipelines" in line and "lacks" in line
