"""A process that was forked after a device was made gets errors, ends in the usual way, and harms nobody."""

import os

import pytest
from robustness.faults import run_python

pytestmark = pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")

FORK = """
import atexit, ctypes, os, signal, sys, warnings, pytest, rendergraph as rg
from robustness.scene import EYE, Scene
warnings.simplefilter("ignore", DeprecationWarning)  # of a fork beside the driver's threads

def is_child():
    if child := os.fork():
        assert os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) == 7
    else:
        signal.alarm(30)
    return not child

def refused(*uses):
    for use in (*uses, rg.Device, rg.devices, lambda: rg.render(scene.graph, (1, 1))):
        with pytest.raises(rg.DeviceError, match="spawn"):
            use()

scene = Scene()
"""


def test_every_use_is_refused_and_the_child_leaves_through_its_with_statements(device):
    script = """
with rg.Device() as device, rg.Renderer(scene.graph, (4, 4), device=device) as renderer:
    scene.check(renderer)
    scene.set_objects(1)
    frame = renderer.render("screen")
    renderer.wait()
    if is_child():
        refused(renderer.render, renderer.wait, renderer.read, lambda: renderer.timings, lambda: renderer.plan)
        refused(lambda: renderer.write("numbers", [1]), lambda: renderer.resize((1, 1)))
        refused(lambda: renderer.share("screen"), lambda: frame["screen"], lambda: frame.tensor("screen"))
        refused(lambda: rg.Renderer(scene.graph, (1, 1), device=device))
        scene.many["models"] = 0 * EYE[None]
        atexit.register(print, "Python's exit")
        ctypes.CDLL(None).puts(b"C's buffer")
        sys.exit(7)
    assert (frame["screen"] == scene.color).all()
    scene.check(renderer)
if is_child():  # a driver stays loaded
    refused()
    sys.exit(7)
"""
    assert sorted(run_python(FORK + script).splitlines()) == ["C's buffer", "Python's exit"]


def test_each_side_keeps_its_own_arrays(device):
    script = """
renderer = rg.Renderer(scene.graph, (200, 200))
kept, dropped, color = renderer.render("screen")["screen"], renderer.render("screen")["screen"], scene.color
go_on, told = os.pipe()
if not (child := os.fork()):
    signal.alarm(30)
    os.read(go_on, 1)
    kept[...] = 0
    sys.exit(7 if (dropped == color).all() else 1)
del dropped
scene.set_green(200)
for _ in range(4):
    scene.check(renderer)
os.write(told, b"!")
assert os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) == 7 and (kept == color).all()
"""
    run_python(FORK + script)


def test_a_forking_pool_gets_the_error_and_one_from_before_the_first_device_works(device):
    script = """
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

def batch():
    with ProcessPoolExecutor(1, get_context("fork")) as pool:
        return list(rg.render_batch(graph, (1, 1), [{}], executor=pool))

graph = rg.Graph()
graph.render_pass("clear", color=rg.View("screen", clear=1))
assert (batch()[0]["screen"] == 255).all()
with rg.Device(), pytest.raises(rg.DeviceError, match="spawn"):
    batch()
"""
    run_python(FORK + script)
