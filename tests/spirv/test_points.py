"""Point sizes and coordinates in each of HLSL's spellings, as pixels."""

import numpy as np
import pytest
from spirv.support import fullscreen, hlsl, program

import rendergraph as rg

SIZES = {
    "PSIZE": "float size : PSIZE",
    "SV_PointSize": "float size : sv_pointsize",
    "attribute": '[[vk::builtin("PointSize")]]\nfloat size : ANY',
}
VERTEX = """
struct Out { float4 p : SV_Position; SIZE; float shade : SHADE; };
Out vs_main() { Out o; o.p = float4(0, 0, 0, 1); o.size = 4; o.shade = 7; return o; }
"""


def one_point(text):
    program(shared=hlsl(text))
    graph = rg.Graph()
    graph.image("screen", "rgba32f")
    graph.render_pass("point", color="screen").draw(rg.Pipeline(rg.Shader(source=text), topology="points"), count=1)
    return graph


def pixels(graph, device):
    with rg.Renderer(graph, (8, 8), device=device) as renderer:
        return renderer.render(read=["screen"])["screen"]


@pytest.mark.parametrize(
    ("size", "coordinate"),
    [
        ("PSIZE", "float2 at : SV_PointCoord"),
        ("SV_PointSize", "float2 at : SV_PointCoord"),
        ("attribute", '[[vk::builtin("PointCoord")]] float2 at'),
    ],
)
def test_a_point_has_its_size_and_coordinates_from_the_top_left(device, hlsl_compiler, size, coordinate):
    fragment = f"float4 ps_main(Out i, {coordinate}) : SV_Target {{ return float4(at, i.shade, i.size); }}"
    expected = np.zeros((8, 8, 4))
    y, x = (np.mgrid[:4, :4] + 0.5) / 4
    expected[2:6, 2:6] = np.dstack([x, y, x * 0 + 7, x * 0 + 4])
    graph = one_point(VERTEX.replace("SIZE", SIZES[size]) + fragment)
    np.testing.assert_allclose(pixels(graph, device), expected, atol=1e-6)


def test_a_geometry_stage_reads_and_sets_the_size(device, hlsl_compiler):
    rest = """
    [maxvertexcount(2)] void gs_main(point Out given[1], inout PointStream<Out> points) {
        Out o = given[0];
        o.p.xy = float2(-0.5, 0.5); points.Append(o);
        o.p.xy = float2(0.5, -0.5); o.size /= 2; points.Append(o);
    }
    float4 ps_main() : SV_Target { return 1; }
    """
    expected = np.zeros((8, 8))
    expected[:4, :4] = expected[5:7, 5:7] = 1
    graph = one_point(VERTEX.replace("SIZE", SIZES["SV_PointSize"]) + rest)
    np.testing.assert_array_equal(pixels(graph, device)[..., 0], expected)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (VERTEX.replace("SIZE", "float2 size : PSIZE"), '"size : PSIZE" must be a float'),
        ('float4 ps_main([[vk::builtin("ViewIndex")]] int v : V) : SV_Target { return v; }', "ViewIndex.*semantic"),
        (VERTEX.replace("SIZE", SIZES["attribute"]) + "static float x = nowhere;", r"source>:5: .*nowhere"),
    ],
    ids=["a vector size", "another attribute", "line numbers"],
)
def test_mistakes_are_named(hlsl_compiler, text, message):
    with pytest.raises(rg.ShaderError, match=message):
        fullscreen(hlsl(text))
