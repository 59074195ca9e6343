"""An image with no `clear=`, whose first writer's shaders output no alpha, is opaque."""

import pytest
from programs import hlsl

import rendergraph as rg

RGB = hlsl("float3 ps_main() : SV_Target { return 0.2; }")
RED = hlsl("float ps_main() : SV_Target { return 0.2; }")
RGBA = hlsl("float4 ps_main() : SV_Target { return 0.4; }")
LEFT = 0, 0, 1, 1


def alphas(graph, device):
    return rg.render(graph, (2, 1), device=device)[0, :, 3].tolist()


@pytest.mark.parametrize("options", [{}, {"samples": 4}, {"persistent": True}, {"format": "bgra8_srgb"}])
@pytest.mark.parametrize("shader", [RGB, RED])
def test_it_is_opaque_where_nothing_was_drawn_too(device, shader, options):
    graph = rg.Graph()
    graph.image("screen", **options)
    graph.fullscreen_pass("grey", shader, color="screen", scissor=LEFT)
    assert alphas(graph, device) == [255, 255]


def test_a_given_clear_value_stands(device):
    graph = rg.Graph()
    graph.image("screen", clear=0)
    graph.fullscreen_pass("grey", RGB, color="screen")
    assert alphas(graph, device) == [0, 0]


def test_the_first_enabled_writer_decides(device):
    graph = rg.Graph()
    first = graph.fullscreen_pass("first", RGBA, color="screen", scissor=LEFT)
    graph.fullscreen_pass("second", RGB, color="screen")
    assert alphas(graph, device) == [102, 0]
    first.enabled = False
    assert alphas(graph, device) == [255, 255]


def test_it_survives_a_copy_and_a_resolve(device):
    graph = rg.Graph()
    graph.image("many", "rgba16f", samples=4)
    graph.image("one", "rgba16f")
    graph.fullscreen_pass("grey", RGB, color=rg.View("many", resolve="one"))
    graph.copy_pass("show", "one", "screen")
    assert alphas(graph, device) == [255, 255]


def test_a_compute_shader_that_stores_three_channels_leaves_it_opaque(device):
    store = hlsl("""RWTexture2D<float3> screen;
    [numthreads(1, 1, 1)] void cs_main(uint3 at : SV_DispatchThreadID) { screen[at.xy] = 0.2; }""")
    graph = rg.Graph()
    graph.compute_pass("grey", store, threads="screen")
    assert alphas(graph, device) == [255, 255]
