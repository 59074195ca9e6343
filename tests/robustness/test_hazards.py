"""Frames that have gone wrong in other engines. Under validation, a missing barrier fails them too."""

import numpy as np
import pytest
from programs import ADD, COPY, FLAT, MESH, hlsl, quad
from robustness.scene import EYE

import rendergraph as rg

PIPELINE = rg.Pipeline(MESH)
STEP = hlsl("""
RWStructuredBuffer<uint> state; uint term;
[numthreads(64, 1, 1)] void cs_main(uint3 i : SV_DispatchThreadID) { state[i.x] = state[i.x] * 3 + term; }""")
SLOW_LOG = hlsl("""
RWStructuredBuffer<uint> log; uint number; uint rounds;
[numthreads(1, 1, 1)] void cs_main() {
    uint noise = number;
    for (uint i = 0; i < rounds; i++) noise = noise * 1664525 + 1013904223;
    log[20] = noise;
    log[log[21]++] = number;
}""")


def scene_pass(graph, name, **targets):
    return graph.render_pass(name, bind={"camera": EYE, "model": EYE, "color": (1, 1, 1, 1)}, **targets)


def add(graph, source, target, amount=0.0):
    bind = {"src": source, "amount": [amount] * 4}
    return graph.fullscreen_pass(f"pass {len(graph.passes)}", ADD, color=target, bind=bind)


def screen(renderer):
    return renderer.render("screen")["screen"]


@pytest.mark.parametrize("alias", [True, False])
def test_transients_of_mixed_sizes_and_formats_share_memory_without_harm(device, alias):
    graph = rg.Graph()
    kinds = [("rgba16f", 1), ("rgba8", 0.5), ("rgba32f", 2), ("bgra8", 1), ("rgba16", 0.25)]
    names = [graph.image(format, format, scale=scale) for format, scale in kinds]
    fill = graph.fullscreen_pass("fill", FLAT, color=names[0])
    for source, target in zip(names, [*names[1:], "screen"], strict=True):
        graph.fullscreen_pass(target, COPY, color=target, bind={"src": source})
    with rg.Renderer(graph, (32, 32), device=device, alias=alias) as renderer:
        frames = []
        for number in range(100):
            fill["color"] = [number / 255] * 4
            frames.append(renderer.render("screen"))
        assert (renderer.plan.transient_bytes < renderer.plan.unaliased_bytes) == alias
    assert all((frame["screen"] == number).all() for number, frame in enumerate(frames))


def test_each_reader_sees_the_clear_before_it(device):
    graph = rg.Graph()
    for name, value in (("first", 0.2), ("second", 0.6)):
        graph.render_pass(name, color=rg.View("x" if "x" in graph.frame_buffer else graph.image("x"), clear=value))
        add(graph, "x", graph.image(name))
    with rg.Renderer(graph, (4, 4), device=device) as renderer:
        for frame in [renderer.render(["first", "second"]) for _ in range(4)]:
            assert (frame["first"] == 51).all() and (frame["second"] == 153).all()


def test_work_in_place_keeps_its_order(device):
    graph = rg.Graph()
    graph.buffer("state", nbytes=4 * 4096)
    for term in (1, 2, 3):
        graph.compute_pass(f"step {term}", STEP, threads=4096, bind={"term": term})
    for blend, value in (("add", 0.8), ("multiply", 0.25)):
        graph.fullscreen_pass(blend, rg.Pipeline(FLAT, blend=blend), color="screen", bind={"color": [value] * 4})
    with rg.Renderer(graph, (8, 8), device=device) as renderer:
        for frame in [renderer.render(["screen", "state"]) for _ in range(4)]:
            assert (frame["state"].view(np.uint32) == (1 * 3 + 2) * 3 + 3).all() and (frame["screen"] == 51).all()


def test_depth_starts_afresh_in_fifty_frames_that_nobody_waits_for(device):
    graph = rg.Graph()
    draw = scene_pass(graph, "scene", color="screen", depth=graph.image("depth", "depth")).draw(PIPELINE, quad())
    with rg.Renderer(graph, (16, 16), device=device) as renderer:
        for number in range(50):  # each is farther than the last, and would fail against its depth
            draw["model"], draw["color"] = EYE + np.diag([0, 0, number / 64], 1), [number / 255] * 4
            renderer.render()
        assert (renderer.read() == 49).all()


def test_depth_is_tested_and_sampled_at_once_and_stays_as_it_was(device):
    graph = rg.Graph()
    scene_pass(graph, "near", depth=graph.image("depth", "depth")).draw(PIPELINE, quad(0.2), scissor=(0, 0, 1, 1))
    pipeline = rg.Pipeline(ADD, depth_test="less", depth_write=False)
    graph.fullscreen_pass("see", pipeline, color="screen", depth="depth", bind={"src": "depth", "amount": [0] * 4})
    with rg.Renderer(graph, (2, 1), device=device) as renderer:
        for frame in [renderer.render(["screen", "depth"]) for _ in range(4)]:
            assert frame["screen"][0, :, 0].tolist() == [51, 255]
            np.testing.assert_allclose(frame["depth"], [[0.2, 1]], atol=2**-23)


def test_colour_and_stencil_survive_from_pass_to_pass(device):
    graph = rg.Graph()
    targets = {"color": "screen", "depth": graph.image("depth", "depth_stencil")}
    mark, test = (
        rg.Pipeline(MESH, stencil=s, depth_test=None) for s in (rg.Stencil(on_pass="replace"), rg.Stencil("equal"))
    )
    scene_pass(graph, "mark", **targets).draw(mark, quad(), stencil_ref=5, scissor=(0, 0, 2, 1))
    scene_pass(graph, "over", **targets).draw(
        test, quad(), stencil_ref=5, scissor=(1, 0, 2, 1), bind={"color": [0.2] * 4}
    )
    assert rg.render(graph, (3, 1), device=device)[0, :, 0].tolist() == [255, 51, 0]


def test_a_pass_with_no_draws_or_switched_off_leaves_the_clear_colour(device):
    graph = rg.Graph()
    graph.image("screen", clear=(0, 0.2, 1, 1))
    scene = scene_pass(graph, "scene", color="screen")
    with rg.Renderer(graph, (2, 2), device=device) as renderer:
        assert (screen(renderer) == (0, 51, 255, 255)).all()
        scene.draw(PIPELINE, quad())
        assert (screen(renderer) == 255).all()
        scene.enabled = False
        assert (screen(renderer) == (0, 51, 255, 255)).all()


def test_history_starts_at_the_clear_value_in_memory_that_held_nan(device):
    graph = rg.Graph()
    graph.image("screen", "rgba32f", clear=2)
    graph.image("keeps the block", size=(1, 1), persistent=True)
    graph.render_pass("touch", color="keeps the block")
    count = add(graph, rg.previous("screen"), "screen", 1)
    with rg.Renderer(graph, (8, 8), device=device) as renderer:
        for size in ((7, 8), (8, 8), (8, 7), (7, 8)):
            count["amount"] = [np.nan] * 4
            assert np.isnan(screen(renderer)).all()
            renderer.wait()
            renderer.resize(size)
            count["amount"] = [1] * 4
            assert (screen(renderer) == 3).all() and (screen(renderer) == 4).all()


@pytest.mark.parametrize("in_flight", [1, 2, 3])
def test_slow_frames_that_are_read_once_at_the_end_each_kept_their_number(device, in_flight):
    graph = rg.Graph()
    graph.buffer("log", np.zeros(22, np.uint32))
    note = graph.compute_pass("note", SLOW_LOG, threads=1, bind={"rounds": 60_000})
    with rg.Renderer(graph, (1, 1), device=device, frames_in_flight=in_flight) as renderer:
        for number in range(20):
            note["number"] = number
            renderer.render()
        assert renderer.read("log")[:20].tolist() == list(range(20))


def test_ten_thousand_draws_each_keep_the_value_of_one_reused_matrix(device):
    graph, square, model = rg.Graph(), quad(), np.diag(np.float32([0.01, 0.01, 1, 1]))
    graph.image("screen", "r32f", clear=-1)
    scene, color = scene_pass(graph, "scene", color="screen"), np.zeros(4, np.float32)
    with rg.Renderer(graph, (100, 100), device=device) as renderer:
        for numbers in (range(10), range(10, 10_000)):
            for number in numbers:
                model[:2, 3], color[0] = ((number % 100 - 49.5) / 50, (49.5 - number // 100) / 50), number
                scene.draw(PIPELINE, square, bind={"model": model, "color": color})
            pixels = screen(renderer).ravel()
            assert np.array_equal(pixels[: numbers.stop], range(numbers.stop)) and (pixels[numbers.stop :] == -1).all()


@pytest.mark.parametrize(("size", "small"), [((1, 1), (1, 1)), ((3, 1000), (125, 1))])
def test_derived_sizes_are_at_least_one(device, size, small):
    graph = rg.Graph()
    graph.image("small", scale=1 / 8, mips=True)
    graph.fullscreen_pass("fill", FLAT, color="small", bind={"color": [0.2] * 4})
    graph.mipmap_pass("mips", "small")
    graph.fullscreen_pass("show", COPY, color="screen", bind={"src": "small"})
    with rg.Renderer(graph, size, device=device) as renderer:
        frame = renderer.render(["screen", "small"])
    assert frame["small"].shape[:2] == small and (frame["screen"] == 51).all()
