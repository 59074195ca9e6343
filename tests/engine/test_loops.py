"""A loop equals its passes written out."""

import numpy as np
import pytest
from programs import hlsl

import rendergraph as rg
from rendergraph.binding import binder

RELAX = hlsl("""Texture2D<float> pressure; RWTexture2D<float> next; uint rg_iteration;
[numthreads(4, 4, 1)] void cs_main(uint3 at : SV_DispatchThreadID) {
    next[at.xy] = 0.5 * (pressure[uint2((at.x + 1) % 4, at.y)] + pressure[uint2(at.x, (at.y + 1) % 4)]) + rg_iteration;
}""")
TALLY = hlsl("""RWStructuredBuffer<uint> log; uint rg_iteration; uint mark;
[numthreads(1, 1, 1)] void cs_main() { log[0] += 1; log[log[0]] = mark + rg_iteration; }""")
ADD = rg.Pipeline(hlsl("float rg_iteration; float ps_main() : SV_Target { return 1 + rg_iteration; }"), blend="add")
START = np.arange(16, dtype="f4").reshape(4, 4)


def jacobi(times, **options):
    graph = rg.Graph()
    graph.image("pressure", "r32f", persistent=True)
    graph.image("next", "r32f", **options)
    with graph.loop("jacobi", times, swap=("pressure", "next")) as loop:
        graph.compute_pass("relax", RELAX, threads="pressure")
    return graph, loop


def relaxed(pressure, times):
    before = np.zeros_like(pressure)
    for turn in range(times):
        before, pressure = pressure, 0.5 * (np.roll(pressure, -1, 1) + np.roll(pressure, -1, 0)) + turn
    return pressure, before


@pytest.mark.parametrize("read", [["pressure"], ["pressure", "next"]])
def test_jacobi_equals_numpy_and_other_times_bind_and_plan_nothing(device, monkeypatch, read):
    graph, loop = jacobi(2)
    with rg.Renderer(graph, (4, 4), device=device) as renderer:
        renderer.render(read)
        monkeypatch.setattr(binder.Binder, "_bind", None)
        for loop.times in 1, 2, 7, 70, 3:
            renderer.write("pressure", START)
            frame = renderer.render(read)
            for name, expected in zip(read, relaxed(START, loop.times), strict=False):
                np.testing.assert_allclose(frame[name], expected, rtol=1e-6)
        assert renderer.stats.plans == 1
        recordings = [renderer.render(read) and renderer.stats.recordings for _ in range(8)]
        assert recordings[3] == recordings[-1] and renderer.timings.keys() <= {"relax"}


def test_no_turns_are_a_loop_that_is_off(device):
    graph, loop = jacobi(0)
    with rg.Renderer(graph, (4, 4), device=device) as renderer:
        renderer.write("pressure", START)
        assert np.array_equal(renderer.render("pressure")["pressure"], START) and renderer.plan.passes == []
        loop.times = 1
        assert np.array_equal(renderer.render("pressure")["pressure"], relaxed(START, 1)[0])


def test_the_plan_is_the_same_for_any_number_of_turns_and_copies_nothing_inside():
    few, many = (rg.plan(jacobi(times)[0], (4, 4)) for times in (2, 1001))
    assert str(few) == str(many)
    inside = str(few).partition('loop "jacobi"')[2].partition('\nend of a turn of "jacobi"')[0]
    assert '"relax"' in inside and "copy" not in inside and inside.count("\nbarrier") == 1


def test_rg_iteration_is_the_innermost_loops(device):
    graph = rg.Graph()
    graph.buffer("log", np.zeros(10, "u4"))
    with graph.loop("outer", 2):
        with graph.loop("inner", 3):
            graph.compute_pass("inner", TALLY, threads=1, bind={"mark": 10})
        graph.compute_pass("outer", TALLY, threads=1, bind={"mark": 20})
    with rg.Renderer(graph, (1, 1), device=device) as renderer:
        assert renderer.render("log")["log"].tolist() == [8, 10, 11, 12, 20, 10, 11, 12, 21, 0]


def test_a_transient_is_cleared_in_the_first_turn_only_and_a_once_reader_follows_times(device, tmp_path):
    graph = rg.Graph(output="out")
    graph.image("out", "r32f")
    graph.image("sum", "r32f", clear=100)
    with graph.loop("adding", 3) as loop:
        graph.fullscreen_pass("add", ADD, color="sum")
    graph.copy_pass("keep", "sum", "out", once=True)
    with rg.Renderer(graph, (1, 1), device=device) as renderer:
        assert [renderer.render("out")["out"].item() for _ in range(2)] == [106, 106] and renderer.plan.passes == []
        loop.times = 4
        renderer.report(tmp_path / "report.html")
        assert renderer.render("out")["out"].item() == 110


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda graph, _: graph.resize("next", scale=0.5), r'"pressure" \("r32f", 4x4\) and "next" \("r32f", 2x2\)'),
        (lambda graph, _: setattr(graph.passes["relax"], "once", True), 'once=True cannot hold inside loop "jacobi"'),
        (lambda graph, _: graph.loop("other", 1, swap=("pressure", "nxt")), "no passes"),
        (lambda graph, _: graph.loop("other", 1, swap=("next", "next")), "named twice"),
        (lambda graph, _: graph.loop("other", 1, swap="next"), "needs a pair"),
        (lambda _, loop: setattr(loop, "times", -1), "needs a whole number"),
    ],
)
def test_a_mistake_is_named(mistake, message):
    graph, loop = jacobi(2)
    with pytest.raises(rg.GraphError, match=message):
        mistake(graph, loop)
        rg.plan(graph, (4, 4))


def test_a_frame_of_too_many_steps_is_refused_at_once(device):
    graph, loop = jacobi(50_000)
    with loop, graph.loop("inner", 50_000) as inner:
        graph.compute_pass("again", RELAX, threads="pressure")
    with rg.Renderer(graph, (4, 4), device=device) as renderer:
        with pytest.raises(rg.GraphError, match="Lower times="):
            renderer.render()
        loop.times = inner.times = 2
        renderer.render()


def test_the_turn_wins_over_a_value_that_serves_passes_outside_the_loop(device):
    graph = rg.Graph()
    graph.image("screen", "r32f")
    graph.fullscreen_pass("outside", ADD, color="screen")
    with graph.loop("loop", 3):
        graph.fullscreen_pass("inside", ADD, color="screen")
    with pytest.raises(rg.BindingError, match="this pass is in none"):
        rg.render(graph, (1, 1), device=device)
    graph["rg_iteration"] = 99
    assert rg.render(graph, (1, 1), device=device) == 100 + 1 + 2 + 3
