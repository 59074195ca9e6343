"""Signed, packed and small integer formats as a graph's images."""

from typing import get_args

import numpy as np
import pytest

import rendergraph as rg
from rendergraph.binding.texels import Texels
from rendergraph.core.formats import BLOCK_FORMATS, FORMATS, FormatName
from rendergraph.core.packed import pack_words, unpack_words
from rendergraph.engine.results.previews import preview

STORE = rg.Shader(
    source="""#version 450
    layout(local_size_x = 1) in;
    uniform writeonly image2D stored; uniform Values { vec4 colour; };
    void main() { imageStore(stored, ivec2(gl_GlobalInvocationID), colour); }"""
)
DRAW = rg.Shader(source="float4 colour; float4 ps_main() : SV_Target { return colour; }")
FETCH = rg.Shader(source="Texture2D t; float4 ps_main() : SV_Target { return t.Load(0); }")


def test_every_format_has_its_name_in_the_type_and_its_size():
    assert set(get_args(FormatName)) == FORMATS.keys()
    assert FORMATS["rg11b10f"].nbytes((5, 3)) == 60 and FORMATS["rg16_snorm"].nbytes((5, 3, 2)) == 120
    assert BLOCK_FORMATS["bc1"].nbytes((5, 3)) == 16 and BLOCK_FORMATS["astc_6x5"].nbytes((13, 5, 2)) == 96


@pytest.mark.parametrize(
    ("name", "colour", "step"),
    [
        ("rg11b10f", (0.5, 3, 640), 0),
        ("rgb10a2", (0.1, 0.4, 1, 1 / 3), 1 / 1023),
        ("rgba8_snorm", (-1, -0.25, 0.75, 1), 1 / 127),
        ("rg16_snorm", (-0.3, 0.6), 1 / 32767),
    ],
)
def test_a_colour_is_the_same_by_every_way_in_and_out(device, name, colour, step):
    graph, four = rg.Graph(), (*colour, *(0, 0, 0, 1)[len(colour) :])
    for image in ("cleared", "drawn", "stored", "written", "copied"):
        graph.image(image, name, persistent=True, clear=colour if image == "cleared" else None)
    graph.fullscreen_pass("draw", DRAW, color="drawn", bind={"colour": four})
    graph.compute_pass("store", STORE, threads="stored", bind={"colour": four})
    graph.copy_pass("copy", "drawn", "copied")
    graph.fullscreen_pass("sample", FETCH, color=graph.image("sampled", "rgba32f"), bind={"t": "written"})
    graph.copy_pass("convert", "written", graph.image("converted", "rgba32f"))
    with rg.Renderer(graph, (3, 2), device=device) as renderer:
        renderer.write("written", np.full((2, 3, len(colour)), colour, "f4"))
        frame = renderer.render(["cleared", "drawn", "stored", "written", "copied", "sampled", "converted"])
    for image in ("cleared", "drawn", "stored", "written", "copied"):
        assert frame[image].dtype == FORMATS[name].dtype
        np.testing.assert_allclose(frame[image] / FORMATS[name].one, np.full((2, 3, len(colour)), colour), atol=step)
    for image in ("sampled", "converted"):
        np.testing.assert_allclose(frame[image], np.full((2, 3, 4), four), atol=step)


def test_small_floats_round_to_the_nearest():
    format = FORMATS["rg11b10f"]
    values = np.array([[1 + 0.6 / 64, 1 + 0.4 / 64, 1 + 0.6 / 32], [2.0**-20, 0, 65024]])
    expected = [[1 + 1 / 64, 1, 1 + 1 / 32], [2.0**-20, 0, 64512]]
    assert unpack_words(pack_words(values, format), format).tolist() == expected


@pytest.mark.parametrize(("name", "value"), [("rgba8_snorm", -1.5), ("rgb10a2", 1.5), ("rg11b10f", -1.0)])
def test_a_number_that_the_format_cannot_hold_is_refused(device, name, value):
    graph = rg.Graph()
    with pytest.raises(rg.GraphError, match="must lie between"):
        graph.image("bad", name, clear=value)
    graph.image("good", name, persistent=True)
    with rg.Renderer(graph, (1, 1), device=device) as renderer, pytest.raises(rg.BindingError, match="must lie"):
        renderer.write("good", np.full((1, 1, FORMATS[name].channels), value))


def test_a_preview_shows_signed_fractions_around_grey():
    picture = preview(np.int8([[-127, 0, 127]]), Texels(FORMATS["r8_snorm"], (3, 1), 1, False, False))
    assert picture.pixels[0, :, 0].tolist() == [0, 128, 255] and picture.remark.startswith("-127 to 127")
