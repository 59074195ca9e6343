"""Four times the objects take four times the work. Work is counted in lines of the library that run."""

import random
import sys
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from programs import MESH, quad

import rendergraph as rg
from rendergraph.vk.gaps import Gaps

LIBRARY = str(Path(rg.__file__).parent)
VALUES = {"camera": np.eye(4), "model": np.eye(4), "color": (1, 1, 1, 1)}


@contextmanager
def counted(counts, name):
    def trace(frame, event, argument):
        counts[name] += 1
        return trace if frame.f_code.co_filename.startswith(LIBRARY) else None

    counts[name], before = 0, sys.gettrace()
    sys.settrace(trace)
    try:
        yield
    finally:
        sys.settrace(before)


def assert_linear(work, few):
    small, large = work(few), work(4 * few)
    assert {name: large[name] / small[name] for name in small if large[name] > 4.4 * small[name]} == {}


def test_meshes_are_uploaded_updated_dropped_and_closed_in_linear_work(device):
    def work(count):
        graph, pipeline, counts = rg.Graph(), rg.Pipeline(MESH), {}
        scene, meshes = graph.render_pass("scene", color="screen", bind=VALUES), [quad() for _ in range(count)]
        draws = [scene.draw(pipeline, mesh) for mesh in meshes]
        renderer = rg.Renderer(graph, (1, 1))
        with counted(counts, "upload"):
            renderer.render()
        for turn in range(2):
            with counted(counts, f"update {turn}"):
                for mesh in meshes:
                    mesh.update(position=np.zeros((4, 3), "f4"))
                renderer.render()
            renderer.wait()
        with counted(counts, "drop every other"):
            for draw in draws[::2]:
                draw.remove()
            del draws[::2], meshes[::2]
            renderer.render()
            renderer.wait()
        with counted(counts, "close"):
            renderer.close()
        return counts

    assert_linear(work, 60)


def test_the_meshes_of_a_draw_many_are_updated_in_linear_work(device):
    def work(count):
        graph, counts, meshes = rg.Graph(), {}, [quad() for _ in range(count)]
        graph.render_pass("scene", color="screen", bind=VALUES).draw_many(rg.Pipeline(MESH), meshes, range(count))
        with rg.Renderer(graph, (1, 1), device=device) as renderer:
            renderer.render()
            with counted(counts, "update"):
                for mesh in meshes:
                    mesh.update(position=np.zeros((4, 3), "f4"))
                renderer.render()
        return counts

    assert_linear(work, 60)


def test_many_small_gaps_do_not_slow_the_allocator():
    def work(count):
        gaps, counts = Gaps(), {}
        gaps.add(0, 0, 1 << 30)
        small = [gaps.take(64, 64)[1] for _ in range(2 * count)]
        with counted(counts, "give"):
            for start in small[::2]:
                gaps.give(0, start, start + 64)
        with counted(counts, "take"):
            for _ in range(count):
                gaps.take(128, 64)
        return counts

    assert_linear(work, 100)


def test_ranges_are_aligned_never_overlap_and_join_again():
    dice, gaps, size = random.Random(0), Gaps(), 1 << 14
    used, taken = np.zeros((2, size), bool), []
    gaps.add(0, 0, size)
    gaps.add(1, 0, size)
    for _ in range(3000):
        nbytes, alignment = dice.randint(1, 900), 1 << dice.randrange(9)
        if dice.random() < 0.55 and (place := gaps.take(nbytes, alignment)):
            block, start = place
            assert start % alignment == 0 and start + nbytes <= size and not used[block, start : start + nbytes].any()
            used[block, start : start + nbytes] = True
            taken.append((block, start, start + nbytes))
        elif taken:
            block, start, end = taken.pop(dice.randrange(len(taken)))
            used[block, start:end] = False
            assert (gaps.give(block, start, end) == size) == (not used[block].any())
    assert len(taken) > 20
    for each in taken:
        gaps.give(*each)
    assert [gaps.take(size, 256) for _ in range(3)] == [(0, 0), (1, 0), None]
