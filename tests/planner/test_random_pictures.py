"""Random graphs on Vulkan, each compared exactly with the numpy interpreter."""

from collections import Counter

import numpy as np
from planner.harsh import RUBBISH, harsh
from planner.search import search
from planner.stage import assert_same_frames, compare

import rendergraph as rg
from rendergraph.vk.buffers import Buffer


def test_random_graphs_equal_the_interpreter_with_and_without_aliasing_looks_and_interrupts(device, monkeypatch):
    arrays = Counter()

    def on_vulkan(events):
        try:
            plain = compare(events, device, alias=False, disturbed=False)
            with harsh(device, monkeypatch):
                disturbed = compare(events, device, alias=True)
            assert_same_frames(plain, disturbed)  # even where the interpreter does not know
            arrays.update(plain.tally + disturbed.tally)
            arrays["graphs"] += 1
            ran = {name for passes, _ in plain.frames for name in passes}
            arrays["multiview"] += any(getattr(each, "multiview", False) and each.name in ran for each in events)
        except rg.DeviceError as error:
            if "lavapipe cannot resolve" not in str(error):
                raise

    # Mesa 22 compiles a shader again for each format and shape of image that it reads, so it gets fewer graphs.
    is_slow = device.info.name.startswith("llvmpipe") and device._gpu.adapter.properties.driverVersion >> 22 < 24
    least = 30 if is_slow else 100
    search(on_vulkan, least * 6 // 5)
    print(dict(arrays))
    assert arrays["graphs"] >= least
    assert arrays["multiview"]
    assert arrays["compared"] > 10 * arrays["unknown"]
    assert min(arrays["due: True"], arrays["due: False"]) > least / 2


def test_a_harsh_device_holds_frames_back_and_hands_out_rubbish(device, monkeypatch):
    graph, queue = rg.Graph(), device._gpu.queue
    graph.render_pass("red", color=rg.View("screen", clear=(1, 0, 0, 1)))
    with harsh(device, monkeypatch), rg.Renderer(graph, (1, 1), device=device) as renderer:
        fresh = Buffer(device._gpu, 16, "fresh").allocate(device._context.allocator, "staging")
        assert (fresh.mapped() == RUBBISH).all()
        first, second = renderer.render("screen"), renderer.render("screen")
        assert first["screen"].tolist() == [[[255, 0, 0, 255]]]
        assert queue.poll() == queue.submitted - 1
        assert np.array_equal(second["screen"], first["screen"])
