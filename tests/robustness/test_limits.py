"""What docs/limits.md states is refused before it takes memory or time."""

import sys

import pytest
from robustness.faults import run_python

CAPPED = """
import resource, numpy as np, pytest, rendergraph as rg
from programs import COPY, FLAT
from robustness.scene import DOUBLE, Scene

def refused(message, action):
    with pytest.raises(rg.Error, match=message):
        action()

def rendered(declare, size=(1, 1)):
    declare(graph := rg.Graph())
    return lambda: rg.render(graph, size, device=device)

def image(**options):
    return rendered(lambda graph: graph.copy_pass("show", graph.image("x", persistent=True, **options), "screen"))

def dispatch(graph):
    graph.render_pass("clear", color="screen")
    graph.compute_pass("p", DOUBLE, threads=(2**31 - 1,) * 3, bind={"numbers": [1], "doubled": graph.buffer("x", [1])})

def passes():
    graph = rg.Graph()
    for number in range(10**9):
        graph.render_pass(str(number), color="screen")

device, scene = rg.Device(), Scene()
rg.render(scene.graph, (1, 1), device=device)
in_use = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
resource.setrlimit(resource.RLIMIT_AS, (in_use + (1 << 30),) * 2)
resource.setrlimit(resource.RLIMIT_CPU, (60, 60))
peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss

huge, graph, endless = np.broadcast_to(np.float32(0), (2**20, 2**10, 4)), rg.Graph(), {}
endless["again"] = endless
for use in (rg.Texture, lambda it: graph.buffer("x", it), lambda it: graph.__setitem__("x", it), rg.Mesh):
    refused("the limit is 4,294,967,292", lambda: use(huge))
refused("more than the limit of 4,294,967,292 bytes", lambda: graph.buffer("x", range(10**12)))
refused("cannot bind", lambda: graph.__setitem__("x", endless))
refused("from 1 to 4294967292", lambda: graph.buffer("x", nbytes=2**32))
refused("from 1 to 2048", lambda: graph.image("x", layers=2049))
refused("from 1 to 16", lambda: graph.image("x", mips=17))
refused("at most 65536", lambda: graph.image("x", scale=1e9))
refused("from 0 to 7", lambda: graph.render_pass("p", color=["screen"] * 9))
refused("from 1 to 16", lambda: rg.Renderer(graph, (1, 1), device=device, frames_in_flight=17))
refused("at most 10,000 passes", passes)
refused("allows at most", rendered(lambda graph: None, (1, 10**6)))
refused(r'width of image "x" \\(.*allows at most', image(size=(10**6, 1)))
refused(r'height of image "x" \\(.*allows at most', image(size=(1, 2**31 - 1)))
refused("needs more than 65,536 dispatches", rendered(dispatch))
wide = rg.Texture(np.zeros((1, 2**20), np.uint8))
refused("allows at most", rendered(lambda graph: graph.fullscreen_pass("p", COPY, color="screen", bind={"src": wide})))

def everything(graph):
    graph.render_pass("clear", color="screen")
    graph.render_pass("p", color=graph.image("x", "rgba32f", size=(16384, 16384), layers=256, persistent=True))
refused("allows at most|more memory than", rendered(everything))

assert resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - peak < 100_000  # kilobytes
assert (rg.render(scene.graph, (1, 1), device=device) == scene.color).all()
"""


@pytest.mark.skipif(sys.platform != "linux", reason="caps the process through /proc and setrlimit")
def test_input_past_each_limit_is_refused_under_a_cap_on_memory_and_time(device):
    run_python(CAPPED)


MANY_DRAWS = """
import mmap, pathlib, numpy as np, rendergraph as rg
from programs import MESH, quad

graph, pipeline, mesh = rg.Graph(), rg.Pipeline(MESH), quad()
scene = graph.render_pass("scene", color="screen", bind={"camera": np.eye(4), "model": np.eye(4)})
for number in range(4000):
    scene.draw(pipeline, mesh, bind={"color": np.full(4, number % 256 / 255)})
with rg.Renderer(graph, (1, 1)) as renderer:
    most = int(pathlib.Path("/proc/sys/vm/max_map_count").read_text())
    taken = len(pathlib.Path("/proc/self/maps").read_text().splitlines())
    others = [mmap.mmap(-1, 1) for _ in range(min(most - taken - 3000, 70_000))]
    try:
        renderer.render()
        renderer.wait()
    except rg.DeviceError as error:
        assert 'pass "scene"' in str(error) and "draw_many" in str(error), error
    others.clear()
    assert (renderer.render("screen")["screen"] == 3999 % 256).all()
"""


@pytest.mark.skipif(sys.platform != "linux", reason="uses up the mappings that Linux allows")
def test_more_draws_than_lavapipe_can_map_are_drawn_or_refused(device):
    run_python(MANY_DRAWS)
