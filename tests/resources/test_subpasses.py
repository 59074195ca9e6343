"""Subpass inputs."""

import numpy as np
import pytest
from resources.running import glsl, rendered
from spirv.support import fullscreen

import rendergraph as rg
from rendergraph.graph.shader import source_of

RAMP = "out vec4 c; void main() { c = vec4(gl_FragCoord.xy, 3, 4); }"
READ = "layout(input_attachment_index = 0) uniform subpassInput a; out vec4 c; void main() { c = 2 * subpassLoad(a); }"


def ramp_graph(space="default", **options):
    graph = rg.Graph(space=space)
    graph.image("screen", "rgba32f")
    graph.fullscreen_pass("ramp", glsl(RAMP), color=graph.image("a", "rgba32f", **options))
    return graph


def test_inputs_of_each_kind_are_read_at_the_pixel(device, either):
    shader = either(
        """layout(input_attachment_index = 0) uniform subpassInput a; uniform texture2D same; uniform sampler s;
        layout(input_attachment_index = 1) uniform usubpassInput ids;
        layout(input_attachment_index = 2) uniform subpassInputMS many; out vec4 c;
        vec4 load(subpassInput from) { return subpassLoad(from); }
        void main() {
            c = vec4(load(a).xy, subpassLoad(ids).x + texture(sampler2D(same, s), vec2(0)).z, 0);
            for (int i = 0; i < 4; i++) c.w += subpassLoad(many, i).x * pow(10, i);
        }""",
        """[[vk::input_attachment_index(0)]] SubpassInput<float2> a; Texture2D same; SamplerState s;
        [[vk::input_attachment_index(1)]] SubpassInput<uint> ids;
        [[vk::input_attachment_index(2)]] SubpassInputMS<float4> many;
        float4 ps_main(float4 p : SV_Position) : SV_Target {
            float4 c = float4(a.SubpassLoad() * p.w, ids.SubpassLoad() + same.Sample(s, 0).z, 0);
            for (int i = 0; i < 4; i++) c.w += many.SubpassLoad(i).x * pow(10, i);
            return c;
        }""",
    )
    fullscreen(source_of(shader))
    graph = ramp_graph()
    graph.image("numbers", "r32ui", clear=70, persistent=True)
    graph.image("many", "rgba16f", samples=4)
    graph.fullscreen_pass("samples", glsl("out vec4 c; void main() { c = vec4(gl_SampleID + 1); }"), color="many")
    graph.fullscreen_pass("read", shader, color="screen", bind={"ids": "numbers", "same": "a"})
    y, x = np.mgrid[:4, :8] + 0.5
    np.testing.assert_allclose(rendered(device, graph, "screen"), np.dstack([x, y, 0 * x + 73, 0 * x + 4321]), 1e-5)


@pytest.mark.parametrize("space", ["default", "opengl"])
def test_the_pixel_is_the_same_in_either_space_and_in_any_viewport(device, space):
    graph = ramp_graph(space)
    graph.fullscreen_pass("read", glsl(READ), color="screen", viewport=(2, 1, 4, 2))
    a, screen = rendered(device, graph, "a", "screen")
    assert (screen[1:3, 2:6] == 2 * a[1:3, 2:6]).all() and np.count_nonzero(screen[..., 3]) == 8


@pytest.mark.parametrize(
    ("options", "settings", "error", "message"),
    [
        ({}, {"color": "a"}, rg.GraphError, 'writes "a".*also uses it'),
        ({"scale": 0.5}, {}, rg.GraphError, r'subpass input "a" has the size \(4, 2\), and the target "screen" \(8, 4'),
        ({}, {"bind": {"a": rg.Texture(np.zeros((4, 8)))}}, rg.BindingError, "subpass input, which a Texture cannot"),
        ({"layers": 2}, {}, rg.BindingError, r"View\(layer=\)"),
    ],
)
def test_what_cannot_be_an_input_is_refused(options, settings, error, message):
    graph = ramp_graph(**options)
    graph.fullscreen_pass("read", glsl(READ), **{"color": "screen", **settings})
    with pytest.raises(error, match=f'pass "read".*{message}'):
        rg.plan(graph, (8, 4))
