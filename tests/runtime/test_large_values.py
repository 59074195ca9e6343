"""A large array goes into the next frame's memory as it is assigned. Every frame must still get exactly its own."""

import pickle

import numpy as np
import pytest
from programs import glsl

import rendergraph as rg
from rendergraph.runtime.values.feeds import StreamFeed

ROWS = 40_000  # of 16 bytes: two chunks and a part
COPY = """layout(local_size_x = 64) in;
readonly buffer Numbers { %s uvec4 numbers[]; }; writeonly buffer %s { uvec4 result[]; };
void main() { result[gl_GlobalInvocationID.x] = numbers[gl_GlobalInvocationID.x]; }"""
COPIES = ["first", "second"]


def copying(numbers):
    """The passes lay the array out differently, so that one value feeds two tables."""
    graph = rg.Graph()
    graph["numbers"] = numbers
    for name, before in zip(COPIES, ("", "uvec4 unused;"), strict=True):
        graph.buffer(name, nbytes=16 * ROWS)
        graph.compute_pass(name, glsl(COPY % (before, name)), threads=ROWS)
    return graph


def padded(numbers):
    return np.pad(numbers, ((0, ROWS - len(numbers)), (0, 0)))


@pytest.mark.parametrize("in_flight", [1, 3])
def test_two_renderers_follow_any_order_of_assignments_and_frames(device, in_flight):
    random = np.random.default_rng(in_flight)
    forms = [np.copy] * 6 + [np.asfortranarray, lambda array: array.astype("i8"), lambda array: array[:30_000]]
    current = np.zeros((ROWS, 4), "u4")
    graph, frames = copying(current), []
    with (
        rg.Renderer(graph, (1, 1), device=device, frames_in_flight=in_flight) as one,
        rg.Renderer(graph, (1, 1), device=device, frames_in_flight=2) as other,
    ):
        for _ in range(50):
            form = forms[random.integers(len(forms))]
            for _ in range(random.choice([0, 1, 2, 2])):
                given = form(random.integers(1, 2**32, (ROWS, 4), "u4"))
                graph["numbers"], current = given, given.copy()
                given[:] = 0
            assert np.array_equal(graph["numbers"], current)
            for renderer in random.choice([one, other], random.integers(3)):
                frames.append((renderer.render(COPIES), current))
        for frame, expected in frames:
            for name in COPIES:
                assert np.array_equal(frame[name].view("u4").reshape(-1, 4), padded(expected))
    assert len(frames) > 30
    assert np.array_equal(pickle.loads(pickle.dumps(graph))["numbers"], current)


def test_a_frame_does_not_copy_again_what_was_just_assigned(device, monkeypatch):
    numbers, copies, room = np.ones((ROWS, 4), "u4"), [], StreamFeed._room
    graph = copying(numbers)
    with rg.Renderer(graph, (1, 1), device=device) as renderer:
        renderer.render(COPIES)
        monkeypatch.setattr(StreamFeed, "_room", lambda *arguments: copies.append(1) or room(*arguments))
        for factor in range(2, 7):
            graph["numbers"] = numbers * factor
            assert len(copies) == len(COPIES)
            assert (renderer.render(COPIES)["second"].view("u4") == factor).all()
            assert len(copies) == len(COPIES)
            copies.clear()
        assert (renderer.render(COPIES)["second"].view("u4") == 6).all()
        assert len(copies) == len(COPIES)


def test_a_large_array_of_another_type_is_still_checked(device):
    graph = copying(np.ones((ROWS, 4), "i8"))
    with rg.Renderer(graph, (1, 1), device=device) as renderer:
        renderer.render(COPIES)
        graph["numbers"] = np.full((ROWS, 4), -1, "i8")
        with pytest.raises(rg.BindingError, match="numbers"):
            renderer.render(COPIES)


def test_a_large_struct_can_be_assigned_again():
    graph, record = rg.Graph(), np.zeros((), [("numbers", "u4", (ROWS, 4))])
    graph["record"] = record
    record["numbers"] = 7
    graph["record"] = record
    assert (graph["record"]["numbers"] == 7).all()
