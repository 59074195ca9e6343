"""A name cannot steer the terminal that shows it."""

import pytest
from programs import COPY, FLAT

import rendergraph as rg

NAME, SHOWN = "a\x1b[2J\r\x07\x9b\u202e\udce9b", r"a\x1b[2J\r\x07\x9b\u202e\udce9b"


def is_harmless(text):
    return text.replace("\n", "").isprintable()


def graph_with(name):
    graph = rg.Graph()
    graph.image(name)
    graph.image("unused")
    graph.render_pass(name, color=name)
    graph.render_pass(f"culled {name}", color="unused")
    graph.fullscreen_pass("show", COPY, color="screen", bind={"src": name})
    return graph


def test_a_plan_shows_control_characters_as_escapes():
    plan, plain = rg.plan(graph_with(NAME + "\n"), (2, 2)), rg.plan(graph_with("NAME"), (2, 2))
    assert str(plan) == str(plain).replace("NAME", SHOWN + r"\n")
    assert all(map(is_harmless, (plan.graphviz(), plan.mermaid(), plan._repr_svg_())))


def test_errors_and_warnings_do_too(device):
    graph = graph_with(NAME)
    with rg.Renderer(graph, (1, 1), device=device) as renderer:
        for mistake in lambda: graph.image(NAME), lambda: graph.remove("b"), lambda: renderer.render()[NAME]:
            with pytest.raises(rg.Error) as raised:
                mistake()
            assert SHOWN in str(raised.value) and is_harmless(str(raised.value))
    graph.fullscreen_pass(NAME * 2, FLAT, color="screen", bind={"color": (1, 1, 1, 1), NAME: 1})
    with pytest.warns(UserWarning) as warned:
        rg.plan(graph, (1, 1))
    assert SHOWN in str(warned[0].message) and is_harmless(str(warned[0].message))
