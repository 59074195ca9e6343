"""Resolve modes against numpy, and clearing depth or stencil alone."""

import numpy as np
import pytest
from programs import COPY, glsl

import rendergraph as rg
from rendergraph import View
from rendergraph.engine import preparation

MODES = {"average": np.mean, "first": lambda samples, axis: samples.take(0, axis), "min": np.min, "max": np.max}
RANDOM = np.random.default_rng(0)
FORMATS = {  # what a shader outputs, and (x, samples, channels) of it
    "rgba16f": ("vec4", RANDOM.integers(-64, 64, (5, 4, 4)) / 8),
    "r32ui": ("uint", RANDOM.integers(2**31, 2**32, (5, 4, 1))),
    "rg16i": ("ivec2", RANDOM.integers(-(2**15), 2**15, (5, 4, 2))),
    "depth": ("float", RANDOM.integers(0, 64, (5, 4, 1)) / 64),
    "depth_stencil": ("float", RANDOM.integers(0, 64, (5, 4, 1)) / 64),
}


def draw_samples(graph, format, target, **options):
    """Each sample of each column gets its own value."""
    kind, values = FORMATS[format]
    declared, output = ("", "gl_FragDepth") if "depth" in format else (f"out {kind} result;", "result")
    shader = glsl(f"""readonly buffer Values {{ {kind} values[]; }}; {declared}
        void main() {{ {output} = values[4 * int(gl_FragCoord.x) + gl_SampleID]; }}""")
    stencil = rg.Stencil(on_pass="replace") if format == "depth_stencil" else None
    pipeline = rg.Pipeline(
        shader, stencil=stencil, **{"depth_test": "always", "depth_write": True} if "depth" in format else {}
    )
    options["depth" if "depth" in format else "color"] = target
    graph.fullscreen_pass("draw", pipeline, bind={"values": values.reshape(20, -1).squeeze()}, stencil_ref=3, **options)


def resolved(format, mode):
    result = MODES[mode](FORMATS[format][1], axis=1).squeeze()
    return np.floor(result + 0.5) if format.endswith("i") else result


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("format", FORMATS)
def test_each_mode_holds_for_reads_copies_and_named_targets(device, format, mode):
    graph = rg.Graph()
    graph.image("many", format, samples=4, resolve=mode)
    assert graph.frame_buffer["many"].resolve == mode
    draw_samples(graph, format, View("many", resolve=graph.image("named", format)))
    graph.copy_pass("copy", "many", graph.image("copied", format))
    views = ["many", "named", "copied"]
    stencils = [View(name, stencil=True) for name in views if format == "depth_stencil"]
    with rg.Renderer(graph, (5, 1), device=device) as renderer:
        frame = renderer.render(views + stencils)
    for name in views:
        np.testing.assert_allclose(frame[name][0], resolved(format, mode), atol=1e-6, rtol=0)
    assert all((frame[view] == 3).all() for view in stencils)


@pytest.mark.parametrize("format", ["r32ui", "rg16i"])
def test_integers_take_their_first_sample_where_attachments_would_not(device, monkeypatch, format):
    monkeypatch.setattr(preparation, "resolves_integers", lambda gpu: False)
    graph = rg.Graph()
    draw_samples(graph, format, graph.image("many", format, samples=4))
    with rg.Renderer(graph, (5, 1), device=device) as renderer:
        assert np.array_equal(renderer.render("many")["many"][0], resolved(format, "first"))
        assert "resolve target" not in str(renderer.plan)


def test_the_output_and_a_bake_are_resolved_too(device):
    graph = rg.Graph()
    graph.image("screen", "rgba16f", samples=4, resolve="max")
    draw_samples(graph, "rgba16f", View("screen", resolve=graph.image("baked", "rgba16f")), once=True)
    graph.fullscreen_pass("show", COPY, color=graph.image("shown", "rgba16f"), bind={"src": "screen"})
    with rg.Renderer(graph, (5, 1), device=device) as renderer:
        for _ in range(3):
            frame = renderer.render(["shown", "baked"])
            for image in frame["shown"], frame["baked"], renderer.read():
                np.testing.assert_allclose(image[0], resolved("rgba16f", "max"), atol=1e-2)
        assert list(renderer.plan.passes) == ["show"]


def test_an_unknown_mode_is_refused():
    with pytest.raises(rg.GraphError, match=r'resolve.*"average"'):
        rg.Graph().image("a", samples=4, resolve="mean")


@pytest.mark.parametrize("first", [False, True])
@pytest.mark.parametrize("kind", ["render", "custom"])
@pytest.mark.parametrize(("clear", "depth", "stencil"), [((0.25, None), 0.25, 7), ((None, 2), 0.5, 2), (0.25, 0.25, 0)])
def test_depth_and_stencil_are_cleared_apart(device, first, kind, clear, depth, stencil):
    graph = rg.Graph()
    graph.image("z", "depth_stencil", clear=(0.5, 7) if first else None)
    if not first:
        graph.render_pass("before", depth=View("z", clear=(0.5, 7)))
    if kind == "render":
        graph.render_pass("clear", depth=View("z", clear=clear))
    else:
        graph.custom_pass("clear", lambda commands, handles: None, writes=View("z", clear=clear))
    with rg.Renderer(graph, (2, 2), device=device) as renderer:
        frame = renderer.render(["z", View("z", stencil=True)])
    np.testing.assert_allclose(frame["z"], depth, atol=1e-6)
    assert (frame[View("z", stencil=True)] == stencil).all()


def test_a_pass_may_sample_the_depth_whose_stencil_it_clears(device):
    graph = rg.Graph()
    graph.render_pass("before", depth=View(graph.image("z", "depth_stencil"), clear=(0.5, 7)))
    pipeline, source = rg.Pipeline(COPY, depth_test=None, stencil=rg.Stencil("equal")), ("z", rg.Sampler("nearest"))
    options = {"depth": View("z", clear=(None, 2)), "stencil_ref": 2, "bind": {"src": source}}
    graph.fullscreen_pass("show", pipeline, color=graph.image("screen", "r32f"), **options)
    np.testing.assert_allclose(rg.render(graph, (1, 1), device=device), 0.5, atol=1e-6)


def test_only_depth_and_stencil_can_be_kept():
    with pytest.raises(rg.GraphError, match="needs a number"):
        View("z", clear=(None, None))
    with pytest.raises(rg.GraphError, match="only a View"):
        rg.Graph().image("z", "depth_stencil", clear=(1.0, None))
    for format, target, message in ("depth", "depth", "only a stencil"), ("rg8", "color", "only a View of depth"):
        graph = rg.Graph()
        graph.render_pass("p", **{target: View(graph.image("screen", format), clear=(None, 0))})
        with pytest.raises(rg.GraphError, match=f'pass "p".*{message}'):
            rg.plan(graph, (1, 1))
