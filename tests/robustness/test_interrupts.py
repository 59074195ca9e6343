"""Ctrl-C at each line of `render`, `resize`, `write` and `read`. The call has then happened wholly or not at all."""

import itertools

import numpy as np
import pytest
from interrupts import ctrl_c
from programs import hlsl
from robustness.faults import run_python
from robustness.scene import Scene

import rendergraph as rg
from rendergraph.vk.api import vk

STATEFUL = "app", "engine", "vk", "binding/binder.py", "core/memo.py"  # the rest are pure functions
SEED = hlsl("""StructuredBuffer<uint> start; RWStructuredBuffer<uint> state;
[numthreads(1, 1, 1)] void cs_main() { state[0] = start[0]; }""")
STEP = hlsl("RWStructuredBuffer<uint> state; uint step; [numthreads(1, 1, 1)] void cs_main() { state[0] += step; }")


class Simulation(Scene):
    """Its `state` shows a frame that was lost or ran twice, and likewise a `once` pass."""

    def __init__(self):
        super().__init__()
        graph = self.graph
        graph.buffer("start", np.zeros(1, "u4"))
        graph.buffer("state", np.zeros(1, "u4"))
        graph.compute_pass("seed", SEED, threads=1, once=True)
        self.step = graph.compute_pass("step", STEP, threads=1, bind={"step": 1})
        self.start = self.started_at = 0

    def restart(self, renderer, start):
        self.start, self.started_at = start, renderer.stats.frames
        renderer.write("start", np.array([start], "u4"))

    def check(self, renderer):
        super().check(renderer)
        assert renderer.read("state") == self.start + renderer.stats.frames - self.started_at

    def numbers_change(self, renderer, turn):
        self.set_green(turn % 200)
        self.set_red(turn % 100)
        self.set_objects(1 + turn % 3)
        self.restart(renderer, 1000 * turn)

    def structure_changes(self, renderer, turn):
        self.numbers_change(renderer, turn)
        self.set_red(turn % 100, size=2 + turn % 2)
        self.set_objects(70 if turn % 2 else 2)
        self.set_tint(turn % 3 == 0)
        self.step.remove()
        self.step = self.graph.compute_pass("step", STEP, threads=1, bind={"step": 1})
        renderer.resize((3 + turn % 2, 3))


def at_each_place(prepare, call, verify, packages=STATEFUL, seen=None):
    """Interrupts `call` at one new place in each turn. Returns the places."""
    seen, misses = set() if seen is None else seen, 0

    def is_new(place):
        return place not in seen and not seen.add(place)

    turn = 0
    while misses < 6:  # the turns go round all that varies with them
        turn += 1
        prepare(turn)
        with ctrl_c(is_new, packages) as caught:
            call(turn)
        verify(turn)
        misses = 0 if caught else misses + 1
    return seen


@pytest.fixture
def running(device):
    simulation = Simulation()
    with rg.Renderer(simulation.graph, (3, 3), device=device, frames_in_flight=2) as renderer:
        simulation.check(renderer)
        yield simulation, renderer


@pytest.mark.slow
def test_in_render(running):
    simulation, renderer = running
    seen = set()
    for edit in simulation.numbers_change, simulation.structure_changes:
        at_each_place(
            lambda turn, edit=edit: edit(renderer, turn),
            lambda turn: renderer.render(["screen", "doubled"] if turn % 3 else ["state"]),
            lambda turn: simulation.check(renderer),
            seen=seen,
        )
    assert len(seen) > 1000


def test_while_a_plan_is_looked_up_it_stays_a_keyboard_interrupt(running):
    """A container that hashes its keys again, as OrderedDict's iterators do, would turn it into a KeyError."""
    simulation, renderer = running
    for turn in itertools.count():
        simulation.structure_changes(renderer, turn)
        lines = itertools.count()
        with ctrl_c(lambda _, lines=lines, turn=turn: next(lines) == turn, ("core/outline.py",)) as caught:
            renderer.render()
        simulation.check(renderer)
        if not caught:
            break
    assert turn > 3


def test_in_write_resize_and_read(running):
    simulation, renderer = running

    def call(turn):
        renderer.read("state")
        renderer.read()
        renderer.resize((3 + turn % 2, 3))
        renderer.write("start", np.array([1000 * turn], "u4"))

    def verify(turn):
        renderer.render()
        if renderer.read("start") == 1000 * turn:
            simulation.start, simulation.started_at = 1000 * turn, renderer.stats.frames - 1
        simulation.check(renderer)

    assert len(at_each_place(lambda turn: None, call, verify)) > 200


def in_a_window():
    import glfw

    graph = rg.Graph()
    fill = graph.fullscreen_pass("fill", hlsl("float4 c; float4 ps_main() : SV_Target { return c; }"), color="screen")
    with rg.Window((32, 32)) as window, rg.Renderer(graph, window) as renderer:

        def prepare(turn):
            fill["c"] = (turn % 256 / 255, 0, 0, 1)
            if resizes:
                glfw.set_window_size(window.handle, 32 + turn % 2, 32)
                glfw.poll_events()

        def verify(turn):
            before = len(presented)
            for _ in range(5):  # more than the swapchain has images
                renderer.render()
            assert (renderer.read() == (turn % 256, 0, 0, 255)).all()
            assert len(presented) >= before + 5

        present, presented, seen = vk.vkQueuePresentKHR, [], set()
        vk.vkQueuePresentKHR = lambda *arguments: presented.append(1) or present(*arguments)
        packages = (
            "vk/swapchain.py",
            "vk/queues.py",
            "vk/gpu.py",
            "vk/api.py",
            "vk/uploads.py",
            "engine/engine.py",
            "app",
        )
        for resizes in False, True:  # noqa: B007
            at_each_place(prepare, lambda turn: renderer.render(), verify, packages, seen)
    print(len(seen))


def test_in_a_window(device, desktop):
    assert int(run_python("from robustness.test_interrupts import *; in_a_window()", desktop)) > 200
