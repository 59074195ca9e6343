"""Passes that draw to every layer at once, and what the GPU counts in a pass."""

import numpy as np
import pytest
from planner.harsh import harsh
from programs import FLAT, MESH, glsl, hlsl, quad

import rendergraph as rg

VIEWS = "#extension GL_EXT_multiview : require\n"
POINT = glsl(VIEWS + "void main() { gl_Position = vec4((gl_ViewIndex - 1) / 1.5, 0, 0.25, 1); }")
NUMBER = glsl(VIEWS + "out float result; void main() { result = 10 + gl_ViewIndex; }")
SOURCE = """
struct In { uint view : SV_ViewID; };
float4 vs_main(In input) : SV_Position { return float4((input.view - 1.0) / 1.5, 0, 0.25, 1); }
float ps_main(uint view : SV_ViewID) : SV_Target { return 10 + view; }"""
MOVE = hlsl("""
struct V { float4 at : SV_Position; };
V vs_main() { V v; v.at = float4(0, 0, 0.25, 1); return v; }
[maxvertexcount(1)] void gs_main(point V given[1], uint view : SV_ViewID, inout PointStream<V> stream) {
    V v = given[0]; v.at.x = (view - 1.0) / 1.5; stream.Append(v);
}""")
PIPELINES = {
    "glsl": lambda: rg.Pipeline(vertex=POINT, fragment=NUMBER, topology="points"),
    "hlsl": lambda: rg.Pipeline(hlsl(SOURCE), topology="points"),
    "geometry": lambda: rg.Pipeline(MOVE, fragment=NUMBER, topology="points"),
}
EXPECTED = np.where(np.eye(3), 10 + np.arange(3), 5)[:, None]


@pytest.mark.parametrize(
    ("language", "image", "draws", "space"),
    [
        *[(language, {"layers": 3}, 1, "default") for language in PIPELINES],
        ("glsl", {"slices": 3}, 1, "default"),
        ("glsl", {"layers": 3}, 20, "default"),
        ("hlsl", {"layers": 3}, 1, "opengl"),
    ],
)
def test_each_draw_reaches_every_layer(device, language, image, draws, space):
    graph, pipeline = rg.Graph(space=space), PIPELINES[language]()
    graph.image("screen", "r32f", clear=5, **image)
    views = graph.render_pass("views", color="screen", depth=graph.image("z", "depth", layers=3), multiview=True)
    for _ in range(draws):
        views.draw(pipeline, count=1)
    with rg.Renderer(graph, (3, 1), device=device) as renderer:
        frame = renderer.render(["screen", "z"])
        np.testing.assert_array_equal(frame["screen"], EXPECTED)
        np.testing.assert_array_equal(frame["z"] < 1, EXPECTED > 5)
        views.multiview = False
        assert renderer.render("screen")["screen"].ravel().tolist() == [10] + [5] * 8


def test_clipped_triangles_reach_every_layer(device):
    large = glsl("void main() { gl_Position = vec4(9 * vec2(gl_VertexIndex & 1, gl_VertexIndex & 2) - 2, 0.5, 1); }")
    graph = rg.Graph()
    graph.image("screen", "r32f", layers=3)
    graph.render_pass("views", color="screen", multiview=True).draw(rg.Pipeline(vertex=large, fragment=NUMBER), count=3)
    assert rg.render(graph, (2, 1), device=device).tolist() == [[[10, 10]], [[11, 11]], [[12, 12]]]


def test_every_view_is_cleared_and_resolved(device):
    graph = rg.Graph()
    graph.image("screen", "r16f", clear=5, layers=3, samples=4)
    graph.render_pass("views", color="screen", multiview=True).draw(PIPELINES["glsl"](), count=1)
    np.testing.assert_array_equal(rg.render(graph, (3, 1), device=device), EXPECTED)


def test_too_many_views_and_a_shader_that_picks_a_layer_are_refused(device):
    graph = rg.Graph()
    views = graph.render_pass("views", color=graph.image("screen", "r32f", layers=33), multiview=True)
    with rg.Renderer(graph, (1, 1), device=device) as renderer:
        with pytest.raises(rg.DeviceError, match=r'pass "views".*number of layers with multiview=True'):
            renderer.render()
        picks = glsl("""layout(points) in; layout(points, max_vertices = 1) out;
            void main() { gl_Layer = 1; gl_Position = vec4(0, 0, 0, 1); EmitVertex(); }""")
        views.draw(rg.Pipeline(vertex=POINT, geometry=picks, fragment=NUMBER, topology="points"), count=1)
        with pytest.raises(rg.BindingError, match=r'pass "views".*picks a layer'):
            renderer.render()
        views.multiview = False
        assert renderer.render("screen")["screen"].ravel().tolist() == [0, 10] + [0] * 31


def counted_graph(layers=1, hidden=1):
    graph, pipeline = rg.Graph(), rg.Pipeline(MESH)
    graph.image("screen", layers=layers)
    graph.image("z", "depth", layers=layers)
    graph["camera"], graph["model"], graph["color"] = np.eye(4), np.eye(4), (1, 1, 1, 1)
    for name, depths in ("near", [0.25]), ("far", [0.5] * hidden):
        each = graph.render_pass(name, color="screen", depth="z", multiview=layers > 1, statistics=True)
        for z in depths:
            each.draw(pipeline, quad(z), scissor=(0, 0, 3, 8) if name == "near" else None)
    graph.fullscreen_pass("uncounted", FLAT, color="screen", scissor=(0, 0, 1, 1))
    return graph


@pytest.mark.parametrize(("layers", "hidden"), [(1, 1), (1, 20), (2, 1)])
def test_statistics_count_each_pass_of_the_latest_frame(device, layers, hidden, tmp_path):
    graph = counted_graph(layers, hidden)
    with rg.Renderer(graph, (8, 8), device=device) as renderer:
        assert renderer.statistics == {}
        for _ in range(5):
            renderer.render()
        renderer.wait()
        near, far = renderer.statistics.values()
        assert (near.samples_passed, far.samples_passed) == (24 * layers, 40 * layers)
        assert near.fragment_invocations >= 24 and near.vertex_invocations >= 4 and near.primitives_after_clipping >= 2
        assert layers > 1 or (far.vertices, far.primitives) == (6 * hidden, 2 * hidden)
        graph.passes["near"]["model"] = np.zeros((4, 4))
        renderer.render()
        renderer.report(tmp_path / "report.html")
        assert [each.samples_passed for each in renderer.statistics.values()] == [0, 64 * layers]
        graph.passes["near"].enabled = False
        renderer.render()
        renderer.wait()
        assert list(renderer.statistics) == ["far"]


def test_asking_for_statistics_never_waits(device, monkeypatch):
    with harsh(device, monkeypatch), rg.Renderer(counted_graph(), (8, 8), device=device) as renderer:
        frame = renderer.render()
        assert (renderer.statistics, frame.ready) == ({}, False)
        renderer.wait()
        assert list(renderer.statistics) == ["near", "far"]


def test_a_device_that_cannot_count_says_so(device, monkeypatch):
    adapter = device._gpu.adapter
    monkeypatch.setitem(vars(adapter), "features", adapter.features - {"pipelineStatisticsQuery"})
    with pytest.raises(rg.DeviceError, match=r'pass "near".*statistics=True.*pipelineStatisticsQuery'):
        rg.render(counted_graph(), (1, 1), device=device)


def test_a_pass_in_a_loop_counts_every_turn(device):
    graph = rg.Graph()
    graph.image("screen", "r32f", samples=4, resolve="max")
    with graph.loop("often", times=3):
        graph.render_pass("dot", color="screen", statistics=True).draw(PIPELINES["glsl"](), count=2)
    with rg.Renderer(graph, (3, 1), device=device) as renderer:
        assert renderer.render("screen")["screen"].tolist() == [[10, 0, 0]]
        assert (renderer.statistics["dot"].primitives, renderer.statistics["dot"].samples_passed) == (6, 24)
