"""The samples that change their graph while it runs: a loop's turns, and an image's size."""

from dataclasses import replace

import numpy as np
import pytest
from lessons import linear

import rendergraph as rg
from rendergraph.tools import samples


def jacobi(pressure, divergence, turns):
    for _ in range(turns):
        walled = np.pad(pressure, 1, "edge")
        balanced = (walled[1:-1, :-2] + walled[1:-1, 2:] + walled[:-2, 1:-1] + walled[2:, 1:-1] - divergence) / 4
        pressure = pressure + 2 / 3 * (balanced - pressure)
    return pressure


def outflow(velocity):
    return np.diff(velocity[..., 0], axis=1, prepend=0) + np.diff(velocity[..., 1], axis=0, prepend=0)


def test_the_fluids_pressure_is_numpys_jacobi_and_more_turns_leave_less_divergence(device):
    sample, size, left = samples.load("fluid"), (128, 72), {}
    graph, update = sample.start()
    pressure = np.zeros((18, 32))
    with rg.Renderer(graph, size, device=device) as renderer:
        for turns, now in zip((1, 2, 7, 40, 200), sample.moments(size), strict=False):
            update(replace(now, sliders={"turns": turns}))
            frame = renderer.render(read=["carried", "pressure", "velocity"])
            divergence = outflow(frame["carried"].astype(float))
            pressure = jacobi(pressure, divergence, turns)
            assert np.abs(pressure).max() > 0.05
            np.testing.assert_allclose(frame["pressure"], pressure, atol=2e-5)
            left[turns] = np.linalg.norm(outflow(frame["velocity"])) / np.linalg.norm(divergence)
        assert renderer.stats.plans == 1
    assert left[1] > 0.3 and left[200] < 0.05


def test_the_fluid_stays_calm_with_an_odd_number_of_turns(device):
    sample, size = samples.load("fluid"), (64, 36)
    graph, update = sample.start()
    with rg.Renderer(graph, size, device=device) as renderer:
        for now in sample.moments(size):
            update(replace(now, sliders={"turns": 3}))
            renderer.render()
        assert 0.1 < np.abs(renderer.read("velocity")).max() < 2  # the jets' speed is 1.5


@pytest.fixture
def still(device):
    """Frames of `dynamic_resolution` with the clock stopped: the screen, the scene's size, and the renderer."""

    def frames(mode, count, read=()):
        sample, size = samples.load("dynamic_resolution"), (128, 72)
        graph, update = sample.start()
        first = next(sample.moments(size, mode=mode))
        with rg.Renderer(graph, size, device=device) as renderer:
            for number in range(count):
                update(replace(first, frame=number))
                yield renderer.render(read=["screen", "scene", *read]), renderer.stats

    return frames


def test_taa_keeps_its_history_while_the_scale_changes_and_old_sizes_record_nothing(still):
    widths, work = set(), []
    for number, (frame, stats) in enumerate(still(1, 72, ["taa/history"]), 1):
        assert (frame["taa/history"][..., 3] == number).all()  # alpha counts the frames in the average
        widths.add(frame["scene"].shape[1])
        work.append((stats.plans, stats.recordings))
    assert widths == {128, 96, 64, 48}
    assert work[35] == work[-1]


def test_at_the_lowest_scale_the_history_holds_detail_that_the_scene_lacks(still):
    smooth, stretched = ([linear(frame["screen"]) for frame, _ in still(mode, 22)] for mode in (1, 2))
    full, lowest = 5, 21
    assert np.abs(smooth[lowest] - stretched[full]).mean() < 0.9 * np.abs(stretched[lowest] - stretched[full]).mean()
