"""Lists of textures, and sequences that are too long to go through."""

import itertools

import numpy as np
import pytest
from programs import FLAT, MESH, glsl, quad

import rendergraph as rg

REPEAT, CLAMP = rg.Sampler("nearest", wrap="repeat"), rg.Sampler("nearest", wrap="clamp")
STRIPES = rg.Texture(np.array([[10, 100]], "u1"), mips=False)
BEYOND = glsl("""uniform sampler2D maps[2]; out vec4 result;
void main() { result = vec4(texture(maps[0], vec2(1.25)).r, texture(maps[1], vec2(1.25)).r, 0, 1); }""")


def test_a_sampler_after_a_list_serves_those_without_their_own(device):
    graph = rg.Graph()
    show = graph.fullscreen_pass("show", BEYOND, color="screen")
    with rg.Renderer(graph, (1, 1), device=device) as renderer:
        for maps, expected in [
            (([STRIPES, STRIPES], REPEAT), [10, 10]),
            ([(STRIPES, STRIPES), CLAMP], [100, 100]),
            (([(STRIPES, CLAMP), STRIPES], REPEAT), [100, 10]),
        ]:
            show["maps"] = maps
            assert renderer.render("screen")["screen"][0, 0, :2].tolist() == expected


@pytest.mark.parametrize(
    ("value", "reason"),
    [
        ([STRIPES, STRIPES, None], "entry 2 .* NoneType"),
        (([STRIPES, 3], REPEAT), "entry 1 .* int"),
        (([], REPEAT), "paired with a list"),
        ((np.zeros((2, 2, 4)), REPEAT), "paired with a ndarray"),
    ],
)
def test_a_list_that_is_not_all_textures_says_where(value, reason):
    with pytest.raises(rg.BindingError, match=reason):
        rg.Graph()["maps"] = value


HUGE = {
    "range": range(10**10),
    "range just past the limit": range(2**29),
    "range past len": range(10**30),
    "nested range": [[range(10**9)]],
    "repeated row": [[0.0] * 10**5] * 10**5,
    "repeated array": [np.zeros(10**6, "u1")] * 10**4,
}


@pytest.mark.parametrize("name", HUGE)
def test_a_huge_lazy_sequence_is_refused_before_it_is_gathered(name):
    graph, value = rg.Graph(), HUGE[name]
    for use in (
        lambda: graph.__setitem__("numbers", value),
        lambda: graph.__setitem__("light", {"numbers": value}),
        lambda: graph.buffer("numbers", value),
        lambda: rg.Mesh(position=value),
    ):
        with pytest.raises(rg.Error, match="entries takes more than the limit"):
            use()


def test_an_endless_iterator_is_refused():
    graph, pipeline = rg.Graph(), rg.Pipeline(MESH)
    scene = graph.render_pass("scene", color="screen")
    for use in (
        lambda: graph.image("image", size=itertools.count(1)),
        lambda: graph.fullscreen_pass("pass", FLAT, color=itertools.cycle(["screen"])),
        lambda: scene.draw_many(pipeline, itertools.repeat(quad()), [0]),
        lambda: rg.plan(graph, range(10**30)),
    ):
        with pytest.raises(rg.GraphError, match="or never ends"):
            use()


def test_a_range_binds_as_its_numbers():
    graph = rg.Graph()
    graph["numbers"] = range(9, -4, -3)
    assert graph["numbers"].tolist() == [9, 6, 3, 0, -3]
