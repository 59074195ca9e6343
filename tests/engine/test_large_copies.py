"""Arrays of a megabyte and more: copied on several cores, and placed by how much of the GPU's memory the host sees."""

import itertools
import pickle
import threading

import numpy as np
import pytest
from interrupts import ctrl_c
from programs import COPY, hlsl

import rendergraph as rg
from rendergraph.core import copying
from rendergraph.core.copying import LARGE_COPY, copy_into

ROWS = LARGE_COPY // 16 + 1001
APERTURES = {"none": 0, "tiny": 4 << 20, "small": 256 << 20, "whole": 8 << 30}
PICK = hlsl("""
StructuredBuffer<float4> rows; cbuffer B { uint stride; };
struct V { float4 at : SV_Position; nointerpolation float4 row : COLOR; };
V vs_main(float3 position : POSITION, uint i : SV_InstanceID) {
    V v; v.at = float4((position.x + i + 0.5) / 2 - 1, position.y, 0, 1); v.row = rows[i * stride]; return v;
}
float4 ps_main(V v) : SV_Target { return v.row; }""")
STRIDE = (ROWS - 1) // 3


@pytest.fixture(autouse=True)
def four_cores(monkeypatch):
    monkeypatch.setattr(copying, "_MOST_PARTS", 4)


@pytest.fixture(params=APERTURES)
def any_device(request, device, monkeypatch):
    monkeypatch.setattr(device._context.allocator, "aperture", APERTURES[request.param])
    return device


def numbered(shape, start=0):
    return np.arange(start, start + np.prod(shape), dtype="f4").reshape(shape)


@pytest.mark.parametrize("shape", [(600_001,), (1, 33_333, 4, 4), (3, 5, 40_003), (3,) * 12, (2, 2, 150_000)])
def test_a_shared_copy_fills_its_target_and_nothing_else(shape):
    for source in (numbered(shape), numbered(shape[::-1]).T, numbered(shape)[::-1], numbered(shape[1:])):
        memory = np.full((*shape[:-1], shape[-1] + 1), -1, "f4")
        copy_into(memory[..., 1:], source)
        assert (memory[..., 1:] == source).all() and (memory[..., 0] == -1).all()


def test_a_copy_needs_no_helper_to_start(monkeypatch):
    def refuse(thread):
        raise RuntimeError("can't start new thread")

    monkeypatch.setattr(copying, "_helpers", [])
    monkeypatch.setattr(threading.Thread, "start", refuse)
    copy_into(target := np.zeros(LARGE_COPY, "f4"), source := numbered(LARGE_COPY))
    assert (target == source).all()


def test_helpers_end_when_there_is_nothing_to_copy(monkeypatch):
    monkeypatch.setattr(copying, "_helpers", [])
    monkeypatch.setattr(copying, "_IDLE_SECONDS", 0.01)
    copy_into(np.zeros(LARGE_COPY, "f4"), numbered(LARGE_COPY))
    assert len(copying._helpers) == 3
    for helper in copying._helpers:
        helper.join(30)
        assert not helper.is_alive()


def test_ctrl_c_leaves_an_assignment_whole_or_not_begun():
    graph, outcomes = rg.Graph(), set()
    graph["rows"] = np.zeros(LARGE_COPY, "f4")
    for step in itertools.count(1):
        before, moments = graph["rows"][0], itertools.count(1)
        with ctrl_c(lambda place, at=step, moments=moments: next(moments) == at, ["core/copying"]) as caught:
            graph["rows"] = np.full(LARGE_COPY, step, "f4")
        after = graph["rows"]
        assert after.min() == after.max() and after[0] in (before, step)
        if not caught:
            break
        outcomes.add(after[0] == step)
    assert outcomes == {True, False}


def picking(scope):
    """Four pixels show four rows of an array, from its first to its last. Returns the graph, and where to bind it."""
    graph = rg.Graph()
    graph.image("screen", "rgba32f")
    scene = graph.render_pass("scene", color="screen", bind={"stride": STRIDE})
    mesh = rg.Mesh([0, 1, 2, 0, 2, 3], position=[(-0.5, -1, 0), (0.5, -1, 0), (0.5, 1, 0), (-0.5, 1, 0)])
    many = scene.draw_many(rg.Pipeline(PICK), [mesh], [0] * 4)
    return graph, {"draw": many, "pass": scene}[scope]


@pytest.mark.parametrize("scope", ["draw", "pass"])
def test_a_large_array_is_captured_when_given_and_reaches_every_reader(any_device, scope):
    graph, holder = picking(scope)
    frames = []
    with (
        rg.Renderer(graph, (4, 1), device=any_device) as one,
        rg.Renderer(graph, (4, 1), device=any_device, frames_in_flight=1) as other,
    ):
        for step, more in enumerate([0, 0, 0, 0, 7, 0, 0, ROWS, ROWS, 0]):
            holder["rows"] = given = numbered((ROWS + more, 4), step)
            expected, given[:] = given.copy(), -1
            assert np.array_equal(holder["rows"], expected)
            renderers = [one] * (1 + step % 3) + [other] * (step % 2)
            frames += [(each.render("screen"), expected[::STRIDE][:4]) for each in renderers]
        copies = [pickle.loads(pickle.dumps(graph)), graph]
        for frame, rows in frames:
            assert np.array_equal(frame["screen"][0], rows)
    for each in copies:
        assert np.array_equal(rg.render(each, (4, 1), device=any_device)[0], frames[-1][1])


def test_the_graph_keeps_no_array_in_the_gpus_memory(device, monkeypatch):
    """That memory is undefined once the device is lost."""
    monkeypatch.setattr(device._context.allocator, "aperture", APERTURES["whole"])
    graph, many = picking("draw")
    with rg.Renderer(graph, (4, 1), device=device) as renderer:
        for step in range(5):
            many["rows"] = numbered((ROWS, 4), step)
            renderer.render()
        assert many._store.values["rows"].flags.owndata


def test_large_writes_reach_their_own_frames(any_device):
    graph = rg.Graph()
    graph.image("input", persistent=True)
    graph.fullscreen_pass("copy", COPY, color="screen", bind={"src": "input", "s": rg.Sampler("nearest")})
    pictures = np.random.default_rng(0).integers(0, 256, (5, 513, 515, 4), "u1")
    with rg.Renderer(graph, (515, 513), device=any_device) as renderer:
        frames = []
        for picture in pictures:
            renderer.write("input", given := picture.copy())
            given[:] = 0
            frames.append(renderer.render("screen"))
        assert np.array_equal([frame["screen"] for frame in frames], pictures)
