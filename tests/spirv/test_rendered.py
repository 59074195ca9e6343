"""The patches, seen in what a device computes. Both HLSL compilers must give the same."""

import numpy as np
import pytest
from spirv.support import BAKED_V1, needs_slang

import rendergraph as rg
from rendergraph.spirv import compilers
from rendergraph.tools import samples


def draw(graph, device, size=(8, 4), name="screen"):
    with rg.Renderer(graph, size, device=device) as renderer:
        return renderer.render(read=[name])[name]


def float_graph():
    graph = rg.Graph()
    graph.image("screen", "rgba32f")
    return graph


def test_the_triangle_has_its_origin_at_the_top_left_and_faces_the_viewer(device, hlsl_compiler):
    graph = float_graph()
    shader = rg.Shader(
        source="float4 ps_main(float2 st : ST, bool f : SV_IsFrontFace) : SV_Target { return float4(st, f, 0); }"
    )
    graph.fullscreen_pass("uv", shader, color="screen")
    y, x = np.mgrid[:4, :8] + 0.5
    np.testing.assert_allclose(draw(graph, device), np.dstack([x / 8, y / 4, x * 0 + 1, x * 0]), atol=1e-6)


MATRICES = """
cbuffer Values { float3x3 a; float after; row_major float3x3 b; column_major float4x4 c[2]; float2x3 wide; float3 v; };
struct Item { float3 w; float3x2 tall; };
StructuredBuffer<Item> items;
float4 ps_main(float4 p : SV_Position) : SV_Target {
    float4 results[5] = {
        float4(mul(a, v), after), float4(mul(b, v), b[0][1]), mul(c[1], float4(v, 1)),
        float4(mul(wide, v), wide[1][2], 0), float4(mul(items[1].tall, items[1].w.xy), 0),
    };
    return results[int(p.x)];
}
"""


def test_matrices_give_the_mathematical_product(device, hlsl_compiler):
    numbers = np.random.default_rng(1).integers(-9, 10, 200).astype(np.float32)
    a, b = numbers[:18].reshape(2, 3, 3)
    c, wide, v = numbers[18:50].reshape(2, 4, 4), numbers[50:56].reshape(2, 3), numbers[56:59]
    items = numbers[60:78].view([("w", "f4", 3), ("tall", "f4", (3, 2))])
    graph = float_graph()
    values = {"a": a, "after": 42, "b": b, "c": c, "wide": wide, "v": v, "items": items}
    graph.fullscreen_pass("products", rg.Shader(source=MATRICES), color="screen", bind=values)
    assert draw(graph, device, (5, 1))[0].tolist() == [
        [*a @ v, 42],
        [*b @ v, b[0, 1]],
        [*c[1] @ [*v, 1]],
        [*wide @ v, wide[1, 2], 0],
        [*items[1]["tall"] @ items[1]["w"][:2], 0],
    ]


POINTS = """
struct Out { float4 p : SV_Position; float3 other : OTHER; uint2 ids : IDS; float3 wide : WIDE; };
Out vs_main(float2 position : POSITION, uint object : SV_InstanceID, uint vertex : SV_VertexID) {
    Out o;
    o.p = float4(position.x + 0.5 * object, 0, 0, 1) * 4;
    o.other = -1; o.ids = uint2(object, vertex); o.wide = float3(7, 8, 9);
    return o;
}
float4 ps_main(float2 narrow : WIDE, uint2 ids : IDS, float4 p : SV_Position) : SV_Target {
    return float4(ids, p.w, narrow.y);
}
"""


def test_indices_varyings_and_w_arrive_as_in_direct3d(device, hlsl_compiler):
    pipeline = rg.Pipeline(rg.Shader(source=POINTS), topology="points")
    meshes = [rg.Mesh(position=np.array([[-0.75, 0]], np.float32)) for _ in range(2)]
    graph = float_graph()
    graph.render_pass("points", color="screen").draw_many(pipeline, meshes, np.array([0, 1, 0]))
    pixels = draw(graph, device, (4, 1))[0]
    assert pixels[:, [0, 2, 3]].tolist() == [[0, 4, 8], [1, 4, 8], [2, 4, 8], [0, 0, 0]]

    graph = float_graph()
    mesh = rg.Mesh(np.array([0], np.uint32), position=np.array([[9, 0], [9, 0], [-0.75, 0]], np.float32))
    graph.render_pass("points", color="screen").draw(pipeline, mesh, base_vertex=2)
    assert draw(graph, device, (4, 1))[0, 0].tolist() == [0, 2, 4, 8]


@needs_slang
@pytest.mark.parametrize("name", ["render_passes", "stencil_testing", "framebuffers"])
@pytest.mark.slow
def test_samples_look_the_same_through_both_compilers(device, name, monkeypatch):
    choose, chosen = compilers._choose, []
    monkeypatch.setattr(compilers, "_choose", lambda job: chosen.append(choose(job)) or chosen[-1])
    pictures = []
    for compiler in ("glslc", "slang"):
        monkeypatch.setenv("RENDERGRAPH_COMPILER", compiler)
        chosen.clear()
        sample, size = samples.load(name), (160, 90)
        graph, update = sample.start()
        with rg.Renderer(graph, size, device=device) as renderer:
            for now in sample.moments(size, mode=None, time=1.0, switches=list(sample.on)):
                update(now)
                renderer.render()
            pictures.append(renderer.read().astype(int))
        assert {type(each).__name__.lower() for each in chosen} == {compiler}
    assert len(np.unique(pictures[0])) > 3
    assert np.abs(pictures[0] - pictures[1]).max() <= 1


STATE_BLOCK = """
Texture2D ramp;
SamplerState s : register(s0)
{
    Filter = MIN_MAG_MIP_POINT;
    BorderColor = float4(0, 0, 0, 1);
};
float4 ps_main(float2 uv : UV) : SV_Target { return ramp.Sample(s, uv); }
"""


def test_a_samplers_state_block_is_its_default(device, hlsl_compiler):
    ramp = rg.Texture(np.array([[0, 255]], np.uint8), mips=False)
    for bound, expected in [({}, [0, 0, 1, 1]), ({"s": rg.Sampler()}, [0, 0.25, 0.75, 1])]:
        graph = float_graph()
        graph.fullscreen_pass("ramp", rg.Shader(source=STATE_BLOCK), color="screen", bind={"ramp": ramp, **bound})
        np.testing.assert_allclose(draw(graph, device, (4, 1))[0, :, 0], expected, atol=1 / 255)


def test_a_const_global_without_a_value_is_a_uniform(device, hlsl_compiler):
    text = "const float a, b; float twice(const float x); float4 ps_main() : SV_Target { return twice(a) + b; }"
    shader = rg.Shader(source=text + "float twice(const float x) { return 2 * x; }")
    graph = float_graph()
    graph.fullscreen_pass("sum", shader, color="screen", bind={"a": 3, "b": 1})
    assert draw(graph, device, (1, 1))[0, 0, 0] == 7


def test_a_bool_can_be_bound(device, hlsl_compiler):
    shader = rg.Shader(source="bool on; bool3 each; float4 ps_main() : SV_Target { return float4(each, on); }")
    graph = float_graph()
    graph.fullscreen_pass("flags", shader, color="screen", bind={"on": True, "each": [False, True, False]})
    assert draw(graph, device, (1, 1))[0, 0].tolist() == [0, 1, 0, 1]


def test_glsl_outputs_without_a_location_go_by_declaration_order(device):
    text = "#version 450\nout vec4 z; out vec4 a; out vec4 m;\nvoid main() { m = vec4(3); z = vec4(1); a = vec4(2); }"
    graph, names = float_graph(), ["screen", "second", "third"]
    for name in names[1:]:
        graph.image(name, "rgba32f")
    graph.fullscreen_pass("targets", rg.Shader(source=text), color=names)
    assert [draw(graph, device, (1, 1), name)[0, 0, 0] for name in names] == [1, 2, 3]


CLIPPED_HLSL = """
struct Out { float4 p : SV_Position; float side : SV_ClipDistance0; };
Out vs_main(uint i : SV_VertexID) {
    Out o; o.p = float4(i == 1 ? 3 : -1, i == 2 ? 3 : -1, 0, 1); o.side = o.p.x; return o;
}
float4 ps_main(Out i) : SV_Target { return 1; }
"""
CLIPPED_GLSL = """#version 450
void main() {
    gl_Position = vec4(gl_VertexIndex == 1 ? 3 : -1, gl_VertexIndex == 2 ? 3 : -1, 0, 1);
    gl_ClipDistance[0] = gl_Position.x;
}
"""


@pytest.mark.parametrize("vertex", [CLIPPED_HLSL, CLIPPED_GLSL], ids=["hlsl", "glsl"])
def test_a_clip_distance_cuts_away_its_negative_side(device, hlsl_compiler, vertex):
    pipeline = rg.Pipeline(vertex=rg.Shader(source=vertex), fragment=rg.Shader(source=CLIPPED_HLSL))
    graph = float_graph()
    graph.fullscreen_pass("half", pipeline, color="screen")
    assert draw(graph, device, (4, 2))[..., 0].tolist() == [[0, 0, 1, 1]] * 2


def test_a_baked_file_of_version_1_still_draws(device, no_compiler):
    no_compiler()
    graph = float_graph()
    shader = rg.Shader(BAKED_V1, defines={"GAIN": 2})
    graph.fullscreen_pass("tint", shader, color="screen", bind={"tint": (1, 2, 3, 4)})
    assert draw(graph, device, (1, 1))[0, 0].tolist() == [2.5, 4.5, 6, 8]
