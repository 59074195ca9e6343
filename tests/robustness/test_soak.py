"""Frames with toggles, resizes, updates and reads. RENDERGRAPH_SOAK=100000 sets their number; -s shows the figures."""

import gc
import mmap
import os
import sys
from pathlib import Path
from typing import NamedTuple

import pytest
from robustness.scene import Scene

import rendergraph as rg

FRAMES = int(os.environ.get("RENDERGRAPH_SOAK", 1200))
PERIOD = 200  # the changes repeat, so that the ends of two periods can be compared


class Usage(NamedTuple):
    handles: int
    device_bytes: int
    python_blocks: int
    resident_bytes: int


def usage(device, scene, renderer):
    for _ in range(70):  # pools grow with how far the GPU happens to lag, and let go of what stays idle
        scene.write(renderer, 0), scene.set_red(0, 2)
        scene.check(renderer)
        renderer.wait()
    (getattr(sys, "_clear_internal_caches", None) or sys._clear_type_cache)()  # it holds names that were looked up
    gc.collect()
    renderer.wait()
    pages = int(Path("/proc/self/statm").read_text().split()[1])
    return Usage(device._gpu.live, renderer.stats.device_bytes, sys.getallocatedblocks(), pages * mmap.PAGESIZE)


def run_period(scene, renderer):
    for frame in range(PERIOD):
        scene.set_green(frame)
        if frame % 5 == 0:
            scene.set_objects(frame % 70), scene.write(renderer, frame)
        if frame % 20 == 0:
            scene.set_tint(frame % 40 == 0), scene.set_red(frame, 1 + frame // 100)
        if frame % 50 == 0:
            renderer.resize((8 + frame // 10, 8))
            scene.mesh.update([0, 1, 2, 0, 2, 3] + [0, 0, 0] * (frame // 100))
        if frame % 4 == 0:
            scene.check(renderer)
        else:
            renderer.render()
        if frame % 25 == 0:
            assert (renderer.read() == scene.color).all()


@pytest.mark.skipif(sys.platform != "linux", reason="reads the process's memory from /proc")
def test_memory_and_handles_stay_flat(device):
    scene, periods, seen = Scene(), max(FRAMES // PERIOD, 6), []
    with rg.Renderer(scene.graph, (8, 8), device=device, frames_in_flight=2) as renderer:
        for period in range(1, periods + 1):
            run_period(scene, renderer)
            if period % (periods // 6) == 0 or period == periods:
                seen.append(usage(device, scene, renderer))
                print(f"{renderer.stats.frames:9,} frames: {seen[-1]}")
    early, late = (Usage(*map(max, zip(*part, strict=True))) for part in (seen[:3], seen[3:]))
    assert late.handles <= early.handles
    assert late.device_bytes <= early.device_bytes
    assert late.python_blocks <= early.python_blocks + 500
    assert late.resident_bytes <= early.resident_bytes + (8 << 20)
