"""The patches, seen in what a device computes. Both HLSL compilers must give the same."""

import numpy as np
import pytest
from spirv.support import needs_slang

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
