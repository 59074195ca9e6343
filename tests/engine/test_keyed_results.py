"""What is derived follows its inputs and nothing else."""

import gc

import numpy as np
import pytest
from programs import COPY, glsl, hlsl
from robustness.test_interrupts import SEED, STEP

import rendergraph as rg
from rendergraph.app.renderer import engine_of
from rendergraph.binding import binder

FILL = hlsl("float k; float4 ps_main() : SV_Target { return k; }")
DRAWN = rg.Pipeline(
    hlsl("""Texture2D<float> picture; float k;
    float4 vs_main(uint v : SV_VertexID) : SV_Position { return float4(uint2(v / 2, v % 2) * 4.0 - 1, 0, 1); }
    float ps_main() : SV_Target { return k * picture.Load(0); }""")
)
LOOKS = {
    "plan": lambda renderer, _: str(renderer.plan),
    "read": lambda renderer, _: renderer.read("state"),
    "timings": lambda renderer, _: renderer.timings,
    "report": lambda renderer, folder: renderer.report(folder / "report.html"),
}


def simulation():
    graph = rg.Graph()
    graph.buffer("start", np.zeros(1, "u4"))
    graph.buffer("state", np.zeros(1, "u4"))
    graph.compute_pass("seed", SEED, threads=1, once=True)
    graph.compute_pass("step", STEP, threads=1, bind={"step": 1})
    return graph


@pytest.mark.parametrize("look", LOOKS)
def test_a_once_pass_runs_once_whatever_was_looked_at(device, tmp_path, look):
    graph, seen = simulation(), []
    with rg.Renderer(graph, (1, 1), device=device) as renderer:
        LOOKS[look](renderer, tmp_path)
        renderer.write("start", np.array([100], "u4"))
        for frame in range(5):
            graph.image(f"unrelated {frame}")
            graph.passes["seed"].enabled = False
            LOOKS[look](renderer, tmp_path)
            graph.passes["seed"].enabled = True
            seen.append(renderer.render("state")["state"].item())
    assert seen == [101, 102, 103, 104, 105]


@pytest.mark.parametrize("look", LOOKS)
def test_a_size_that_was_only_looked_at_resets_nothing(device, tmp_path, look):
    graph = simulation()
    graph.image("kept", "r32f", persistent=True)
    with rg.Renderer(graph, (1, 1), device=device) as renderer:
        renderer.write("kept", [[7]])
        renderer.render()
        renderer.resize((2, 2))
        LOOKS[look](renderer, tmp_path)
        renderer.resize((1, 1))
        assert renderer.render("kept")["kept"].item() == 7


def test_a_plan_is_no_frame(device):
    graph = rg.Graph()
    graph.render_pass("clear", color="screen")
    with rg.Renderer(graph, (1, 1), device=device) as renderer:
        assert renderer.plan.passes == ["clear"]
        with pytest.raises(rg.GraphError, match=r"Call render\(\) first"):
            renderer.read()


def test_only_a_pass_that_looked_up_a_name_is_bound_again(device, monkeypatch):
    graph, bound = rg.Graph(), []
    graph["k"] = 0.2
    graph.image("first")
    graph.fullscreen_pass("fill", FILL, color="first")
    graph.fullscreen_pass("show", COPY, color="screen")
    bind = binder.Binder._bind
    monkeypatch.setattr(binder.Binder, "_bind", lambda it, of, *rest: bound.append(of.name) or bind(it, of, *rest))
    with rg.Renderer(graph, (1, 1), device=device) as renderer:
        with pytest.raises(rg.BindingError, match='"src"'):
            renderer.render()
        bound.clear()
        graph["src"] = "first"  # a name that "show" had missed
        assert renderer.render("screen")["screen"][0, 0, 0] == 51
        graph.image("unused")
        renderer.render()
        assert bound == ["show"]


def test_a_culled_pass_needs_no_bindings_until_it_is_read(device):
    graph = rg.Graph()
    graph.image("aside")
    graph.render_pass("clear", color="screen")
    aside = graph.fullscreen_pass("aside", FILL, color="aside")
    assert rg.plan(graph, (1, 1)).culled == ["aside"]
    with rg.Renderer(graph, (1, 1), device=device) as renderer:
        renderer.render()
        with pytest.raises(rg.BindingError, match='reads "k"'):
            renderer.render("aside")
        aside["k"] = 1
        assert (renderer.render("aside")["aside"] == 255).all()


def test_a_pass_whose_target_is_not_bound_is_not_taken_for_culled():
    graph = rg.Graph()
    graph.render_pass("clear", color="screen")
    graph.buffer("states", np.zeros(1, "u4"))
    graph.compute_pass("step", STEP, threads=1, bind={"step": 1})
    with pytest.raises(rg.BindingError, match='writes "state"'):
        rg.plan(graph, (1, 1))


def test_a_frame_in_a_cycle_of_garbage_gives_back_a_sound_buffer(device):
    graph = rg.Graph()
    fill = graph.fullscreen_pass("fill", FILL, color="screen")
    with rg.Renderer(graph, (1, 1), device=device) as renderer:
        for shade in range(6):
            fill["k"] = shade / 255
            cycle = [renderer.render("screen")]
            cycle.append(cycle)
            del cycle
            gc.collect(0)
            renderer.wait()
            assert (renderer.render("screen")["screen"] == shade).all()


def test_an_image_with_mips_that_keeps_its_size_keeps_its_content(device):
    graph = simulation()
    graph.image("model")
    graph.image("kept", "r32f", like="model", mips=True, persistent=True)
    with rg.Renderer(graph, (4, 4), device=device) as renderer:
        renderer.write("kept", np.full((4, 4), 7))
        for size in None, (4, 4), None:
            graph.resize("model", size=size)
            assert (renderer.render("kept")["kept"] == 7).all()


def test_a_write_after_looks_at_other_sizes_arrives(device):
    graph = simulation()
    graph.image("kept", "r32f", persistent=True)
    with rg.Renderer(graph, (1, 1), device=device) as renderer:
        str(renderer.plan)
        for side in 2, 1:
            renderer.resize((side, side))
            renderer.read("kept")
        renderer.write("kept", [[7]])
        assert renderer.render("kept")["kept"].item() == 7


def test_a_once_pass_runs_again_when_its_draws_trade_values(device):
    graph = rg.Graph(output="out")
    graph["picture"] = rg.Texture(np.ones((1, 1), "f4"))
    bake = graph.render_pass("bake", color=graph.image("out", "r32f"), once=True)
    under, over = (bake.draw(DRAWN, count=3, bind={"k": k}) for k in (1, 2))
    with rg.Renderer(graph, (1, 1), device=device) as renderer:
        assert renderer.render("out")["out"].item() == 2
        del under["k"]
        under["k"], over["k"] = 2, 1
        assert renderer.render("out")["out"].item() == 1


@pytest.mark.parametrize("edit", ["the same count", "a name that it hides", "a move into a group"])
def test_a_seed_stays_done_through_edits_that_change_nothing_that_it_uses(device, edit):
    graph, picture = rg.Graph(output="out"), rg.Texture(np.ones((1, 1), "f4"))
    with graph.group("setup"):
        graph.render_pass("other", color=graph.image("aside"))
    seed = graph.render_pass("seed", color=graph.image("out", "r32f"), once=True)
    draw = seed.draw(DRAWN, count=3, bind={"k": 10, "picture": picture})
    step = hlsl("RWTexture2D<float> state; [numthreads(1, 1, 1)] void cs_main() { state[uint2(0, 0)] += 1; }")
    graph.compute_pass("step", step, threads=1, bind={"state": "out"})
    with rg.Renderer(graph, (1, 1), device=device) as renderer:
        assert renderer.render("out")["out"].item() == 11
        picture.update(np.full((1, 1), 2, "f4"))
        assert renderer.render("out")["out"].item() == 21
        if edit == "the same count":
            draw.count = 3
        elif edit == "a name that it hides":
            graph.image("picture")
        else:
            seed.move(after="other")
        assert renderer.render("out")["out"].item() == 22


def test_a_reader_that_sees_the_same_bytes_otherwise_restarts_nothing(device):
    header = "struct P { float2 at, speed; }; RWStructuredBuffer<P> state; [numthreads(1, 1, 1)] void cs_main()"
    reader = hlsl("StructuredBuffer<float4> state; float ps_main() : SV_Target { return state[1].x; }")
    graph = rg.Graph()
    graph.image("seen", "r32f")
    graph.buffer("state", np.zeros(8, "f4"))
    graph.compute_pass("seed", hlsl(header + "{ state[1].at.x = 100; }"), threads=1, once=True)
    graph.compute_pass("step", hlsl(header + "{ state[1].at.x += 1; }"), threads=1)
    with rg.Renderer(graph, (1, 1), device=device) as renderer:
        assert [renderer.render("state")["state"][4] for _ in range(2)] == [101, 102]
        graph.fullscreen_pass("look", reader, color="seen")
        frame = renderer.render(["seen", "state"])
        assert frame["seen"].item() == frame["state"][4] == 103


def test_shaders_that_left_the_graph_do_not_pile_up(device, monkeypatch):
    monkeypatch.setattr(binder, "SPARE_PROGRAMS", 2)
    source = "layout(constant_id = 0) const float K = 0; out float color; void main() { color = K; }"
    graph = rg.Graph()
    graph.image("screen", "r32f")
    graph.image("other", "r32f")
    staying = graph.fullscreen_pass("staying", FILL, color="other", bind={"k": 9})
    with rg.Renderer(graph, (1, 1), device=device) as renderer:
        for k in (*range(8), 0):
            added = graph.fullscreen_pass("fill", glsl(source, constants={"K": float(k)}), color="screen")
            assert renderer.render("screen")["screen"].item() == k
            added.remove()
        assert len(engine_of(renderer).binder.programs) == 4
        staying["k"] = 10
        assert renderer.render("other")["other"].item() == 10
