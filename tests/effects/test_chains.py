"""What all effects have in common: names, switching, adjusting, resizing and refusals."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import ndimage

import rendergraph as rg
from rendergraph import effects

IDENTITY = np.mgrid[:2, :2, :2].T.astype(float)
INPUTS = {"kernel": ["blur"], "ssao": ["depth"], "outline": ["depth"], "color_grade": [IDENTITY]}
NAMES = sorted({*effects.__all__} - {"adjust", "jitter"})


def scene():
    graph = rg.Graph()
    graph.image("scene", clear=(0.2, 0.4, 0.6, 1), persistent=True)
    graph.image("depth", "depth_stencil")
    graph.render_pass("draw", depth="depth")
    return graph


@pytest.mark.parametrize("name", NAMES)
def test_an_effect_can_be_used_twice_resized_and_switched_off(device, picture, name):
    graph, effect, inputs = scene(), getattr(effects, name), INPUTS.get(name, [])
    if name == "ssao":
        graph["projection"] = rg.perspective(1, 1, 0.1, 10)
    first = effect(graph, "scene", *inputs)
    second = effect(graph, first, *inputs)
    assert (first, second) == (name, f"{name}_2")
    graph.copy_pass("show", second, "screen")
    graph = pickle.loads(pickle.dumps(graph))

    with rg.Renderer(graph, (8, 8), device=device) as renderer:
        flat = renderer.render(read=["screen"])["screen"][0, 0].astype(int)
        for width, height in [(1, 1), (3, 70), (37, 23)]:
            renderer.resize((width, height))
            assert_allclose(renderer.render(read=[second])[second], np.tile(flat, (height, width, 1)), atol=1)

        graph.passes[first].enabled = graph.passes[second].enabled = False
        renderer.write("scene", stored := np.uint8(picture * 255))
        assert_array_equal(renderer.render(read=["screen"])["screen"], stored)
        assert not [ran for ran in renderer.plan.passes if ran.startswith(name)]


def test_adjust_reaches_every_pass_of_one_effect(device, picture):
    graph = rg.Graph()
    graph.image("scene", "rgba32f", persistent=True)
    changed, other = (effects.gaussian_blur(graph, "scene", sigma=1) for _ in range(2))
    filtered = effects.kernel(graph, "scene", "sobel")
    with rg.Renderer(graph, (37, 23), device=device) as renderer:
        renderer.write("scene", picture)
        renderer.render(read=[changed, other, filtered])
        effects.adjust(graph, changed, sigma=3)
        effects.adjust(graph, filtered, weights=[[-2]])
        frame = renderer.render(read=[changed, other, filtered])
        for name, sigma in [(changed, 3), (other, 1)]:
            assert_allclose(frame[name], ndimage.gaussian_filter(picture, (sigma, sigma, 0), mode="nearest"), atol=2e-3)
        assert_allclose(frame[filtered][..., :3], -2 * picture[..., :3], atol=1e-4)


@pytest.mark.parametrize(("name", "handle"), [(None, "screen"), ("negative", "negative")])
def test_an_effect_into_the_output(device, name, handle):
    graph = scene()
    assert effects.invert(graph, "scene", target="screen", name=name) == "screen"
    assert rg.render(graph, (2, 2), device=device)[0, 0].tolist() == [204, 153, 102, 255]
    graph.passes[handle].enabled = False
    assert rg.render(graph, (2, 2), device=device)[0, 0].tolist() == [51, 102, 153, 255]


def test_a_result_has_the_size_of_its_source(device):
    graph = rg.Graph()
    graph.image("small", scale=0.5, persistent=True)
    result = effects.invert(graph, effects.invert(graph, effects.invert(graph, "small")))
    with rg.Renderer(graph, (20, 10), device=device) as renderer:
        assert renderer.render(read=[result])[result].shape == (5, 10, 4)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda g: effects.invert(g, "scen"), 'Did you mean "scene"'),
        (lambda g: effects.invert(g, "depth"), "needs colours"),
        (lambda g: effects.invert(g, "scene", target="scene"), "read and write"),
        (lambda g: effects.invert(g, "scene", name="draw"), "already has"),
        (lambda g: effects.kernel(g, "scene", "sharp"), 'Did you mean "sharpen"'),
        (lambda g: effects.kernel(g, "scene", np.ones((2, 3))), "odd numbers"),
        (lambda g: effects.kernel(g, "scene", [[np.nan]]), "finite"),
        (lambda g: effects.gaussian_blur(g, "scene", sigma=1e9), "from 0 to 64"),
        (lambda g: effects.bloom(g, "scene", levels=0), "levels"),
        (lambda g: effects.tonemap(g, "scene", curve="ACE"), '"aces"'),
        (lambda g: effects.taa(g, "scene", "screen"), "signed channels"),
        (lambda g: effects.ssao(g, "scene", "screen"), "needs a depth image"),
        (lambda g: effects.outline(g, "scene", "depth", color=(1, 0)), r"\(r, g, b\)"),
        (lambda g: effects.color_grade(g, "scene", np.ones((4, 4, 3))), "blue, green, red"),
        (lambda g: effects.color_grade(g, "scene", "absent.cube"), "absent.cube"),
        (lambda g: effects.adjust(g, "blom", strength=1), "the effect"),
    ],
)
def test_a_refusal_names_the_line_and_leaves_the_graph_alone(call, message):
    graph = scene()
    with pytest.raises(rg.GraphError, match=message) as refusal:
        call(graph)
    assert "test_chains.py:" in str(refusal.value)
    assert (list(graph.passes), list(graph.frame_buffer)) == (["draw"], ["screen", "scene", "depth"])


def test_adjust_checks_all_options_before_it_changes_one():
    graph = scene()
    glow = effects.bloom(graph, "scene", strength=0.25)
    for wrong, message in [
        ({"treshold": 1}, 'Did you mean "threshold"'),
        ({"sigma": 1}, "Valid"),
        ({"spread": 2}, "0 to 1"),
    ]:
        with pytest.raises(rg.GraphError, match=message):
            effects.adjust(graph, glow, strength=1, **wrong)
    assert graph.passes[glow]["strength"] == 0.25


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("LUT_1D_SIZE 2\n0 0 0\n1 1 1", "1D"),
        ("LUT_3D_SIZE 2\n0 0 0", "8 lines"),
        ("LUT_3D_SIZE 2\nDOMAIN_MAX 4 4 4" + "\n0 0 0" * 8, "DOMAIN_MAX"),
    ],
)
def test_a_cube_file_that_would_grade_wrongly_is_refused(tmp_path, text, message):
    (tmp_path / "look.cube").write_text(text)
    with pytest.raises(rg.GraphError, match=message):
        effects.color_grade(scene(), "scene", tmp_path / "look.cube")


@pytest.mark.parametrize("method", ["raster", "paths"])
def test_ssao_refuses_the_distances_of_a_drawn_scene(method):
    graph = rg.Graph()
    rg.draw_scene(graph, rg.Scene(), name="room", outputs="depth", method=method)
    before = list(graph.passes), list(graph.frame_buffer), list(graph.groups)
    with pytest.raises(rg.GraphError, match=r'test_chains.py:.*"room/depth" holds distances.*"room/z"'):
        effects.ssao(graph, "room/hdr", "room/depth")
    assert (list(graph.passes), list(graph.frame_buffer), list(graph.groups)) == before
    effects.ssao(graph, "room/hdr", "room/z")
    graph.image("own/z", "depth")
    effects.ssao(graph, "room/hdr", graph.image("own/depth", "r32f"))  # a copy of a depth buffer


def test_a_tone_mapped_picture_is_never_encoded_twice(device):
    graph = scene()
    graph.image("screen", "rgba8_srgb")
    with pytest.raises(rg.GraphError, match=r"fxaa.*would do so again.*rgba8_srgb"):
        effects.fxaa(graph, effects.invert(graph, effects.tonemap(graph, "scene")), target="screen")
    mapped = effects.tonemap(graph, "scene", curve="clamp", target=graph.image("mapped", "rgba8_srgb"))
    effects.fxaa(graph, mapped, target="screen")
    expected = 255 * (1.055 * np.array([0.2, 0.4, 0.6]) ** (1 / 2.4) - 0.055)
    assert_allclose(rg.render(graph, (2, 2), device=device)[0, 0, :3], expected, atol=1)
