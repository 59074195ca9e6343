"""Each mistake that the planner refuses, with the user's line and the fix."""

import pytest
from programs import COPY, FLAT, hlsl

import rendergraph as rg
from rendergraph import View
from rendergraph.binding.binder import Binder
from rendergraph.planner.model import Request
from rendergraph.planner.pipeline import estimate, schedule


@pytest.fixture
def graph():
    graph = rg.Graph()
    graph.image("a")
    graph.image("unwritten")
    graph.image("half", scale=0.5)
    graph.image("stack", layers=2, mips=2)
    graph.image("many", samples=4)
    graph.image("ids", "r32ui")
    graph.image("depth", "depth", persistent=True)
    graph.buffer("few", nbytes=16, persistent=True)
    graph.buffer("more", nbytes=32, persistent=True)
    graph.render_pass("first", color=["screen", "a", View("stack", layer=0)])
    return graph


def show(graph, source, color="screen", **options):
    graph.fullscreen_pass("bad", COPY, color=color, bind={"src": source}, **options)


def fill(graph, color, **options):
    graph.fullscreen_pass("bad", FLAT, color=color, bind={"color": (1, 1, 1)}, **options)


def custom(graph, **options):
    graph.custom_pass("bad", print, **options)


def mark_one_layer_and_sample_both(graph):
    shader = hlsl("Texture2DArray both; float4 ps_main() : SV_Target { return both.Load(0); }")
    pipeline = rg.Pipeline(shader, depth_write=False, stencil=rg.Stencil(on_pass="replace"))
    graph.image("both", "depth_stencil", layers=2, persistent=True)
    graph.fullscreen_pass("bad", pipeline, color="screen", depth=View("both", layer=0))


MISTAKES = {
    'writes "both" layer 0 .* pick other mips or layers': mark_one_layer_and_sample_both,
    'reads "unwritten", which no earlier pass writes. Move': lambda g: show(g, "unwritten"),
    'reads "stack" mip 1 layer 0, which no .* mipmap_pass': lambda g: show(g, View("stack", layer=0)),
    'writes "a" .* and also uses it .*previous': lambda g: show(g, "a", "a"),
    'no image or buffer "hlaf". Did you mean "half"': lambda g: g.copy_pass("bad", "a", "hlaf"),
    'there is no "stack" mip 2.* has 2 mips and 2 layers': lambda g: fill(g, View("stack", mip=2)),
    'there is no "stack" layer 2': lambda g: fill(g, View("stack", layer=2)),
    '"depth" has no stencil': lambda g: custom(g, reads=View("depth", stencil=True)),
    "must lie between 0 and 1": lambda g: fill(g, View("a", clear=2)),
    "a buffer can only be cleared to 0": lambda g: custom(g, writes=View("few", clear=1)),
    '"a" cannot be resolved into "unwritten"': lambda g: fill(g, View("a", resolve="unwritten")),
    '"many" cannot be resolved into "half"': lambda g: fill(g, View("many", resolve="half")),
    r'previous\("a"\) can only be read': lambda g: fill(g, rg.previous("a")),
    "an option that does not apply here": lambda g: custom(g, writes=View("many", resolve="a")),
    'targets differ: "a" has 8x4, 1 samples.*"half" has 4x2': lambda g: g.render_pass("bad", color=["a", "half"]),
    'targets differ.*"many" has 8x4, 4 samples': lambda g: g.render_pass("bad", color=["a", "many"]),
    'bypass= names "half", which the pass does not write': lambda g: fill(g, "a", bypass={"half": "a"}),
    'it reads "unwritten"': lambda g: fill(g, "a", bypass={"a": "unwritten"}),
    '"few" cannot be given mips': lambda g: g.mipmap_pass("bad", "few"),
    "a multisampled target needs a source just like it": lambda g: g.copy_pass("bad", "a", "many"),
    "one has 1 layers and the other 2": lambda g: g.copy_pass("bad", "a", "stack"),
    '"rgba8" does not convert to "r32ui"': lambda g: g.copy_pass("bad", "a", "ids"),
    "depth has no fixed layout in a buffer": lambda g: g.copy_pass("bad", "depth", "more"),
    "one has 32 bytes and the other 16": lambda g: g.copy_pass("bad", "more", "few"),
    "one has 16 bytes and the other 128": lambda g: g.copy_pass("bad", "few", "a"),
    "a cube must be square": lambda g: g.image("bad", cube=True),
    'like="hlaf" is not an image.*Did you mean "half"': lambda g: g.image("bad", like="hlaf"),
    "leads in a circle": lambda g: (g.image("bad", like="bad too"), g.image("bad too", like="bad")),
}


@pytest.mark.parametrize("message", MISTAKES)
def test_a_mistake_is_refused_with_its_name_and_line(graph, message):
    rg.plan(graph, (8, 4))
    MISTAKES[message](graph)
    with pytest.raises(rg.GraphError, match=rf'"bad( too)?" \(test_refusals.py:\d+\).*({message})'):
        rg.plan(graph, (8, 4))


def test_a_graph_that_writes_nothing_lasting():
    with pytest.raises(rg.GraphError, match='no pass writes the output "screen"'):
        rg.plan(rg.Graph(), (8, 4))


@pytest.mark.parametrize(
    ("view", "message"),
    [(View("unwritten"), "which no earlier pass writes"), (rg.previous("a"), "so it is not kept")],
)
def test_reading_back_what_is_not_there(graph, view, message):
    binder = Binder(graph)
    with pytest.raises(rg.GraphError, match=rf"read= \(test_refusals.py:\d+\).*{message}"):
        schedule(binder.bound().outline, Request((8, 4), read=frozenset([view])), estimate)
