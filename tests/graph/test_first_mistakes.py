"""Slips that are easy to make on the first day, and that would otherwise draw the wrong thing."""

import numpy as np
import pytest
from programs import FLAT, MESH

import rendergraph as rg


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda: rg.View("screen", clear=False), "the value to clear to"),
        (lambda: rg.Graph().image("depth", "depth", clear=True), "the value to clear to"),
        (lambda: rg.Graph().image("ids", "r32ui", clear=-1), "clear=.* from 0 to 4294967295"),
        (lambda: rg.Pipeline(FLAT, depth_test=False), "or None"),
        (lambda: rg.Camera().projection(16 / 9), r"\(width, height\)"),
        (lambda: rg.Camera().update(0.016), r"window\.ticks"),
    ],
)
def test_the_message_names_the_fix(mistake, message):
    with pytest.raises(rg.GraphError, match=message):
        mistake()


def test_a_bound_value_cannot_be_edited_in_place():
    graph = rg.Graph()
    graph["color"] = np.zeros(4)
    with pytest.raises(ValueError, match="read-only"):
        graph["color"][0] = 1


def test_flat_positions_are_not_taken_for_one_component_vertices(device):
    graph = rg.Graph()
    scene = graph.render_pass("scene", color="screen", bind={"camera": np.eye(4), "model": np.eye(4), "color": [1] * 4})
    scene.draw(rg.Pipeline(MESH), rg.Mesh(position=np.eye(3).ravel()))
    with pytest.raises(rg.BindingError, match="reshape"):
        rg.render(graph, (2, 2), device=device)


def test_rendering_an_output_that_nothing_writes_says_so(device):
    graph = rg.Graph()
    graph.fullscreen_pass("elsewhere", FLAT, color=graph.image("other"), bind={"color": [1] * 4})
    with pytest.raises(rg.GraphError, match='no pass writes the output "screen"'):
        rg.render(graph, (2, 2), device=device)


def test_the_frame_buffer_lists_the_declarations():
    graph = rg.Graph()
    images = graph.frame_buffer
    graph.image("sky", "rgba16f", size=(8, 8), cube=True, mips=True)
    assert list(images) == ["screen", "sky"]
    assert (images["sky"].format, images["sky"].layers, images["sky"].mips) == ("rgba16f", 6, True)
