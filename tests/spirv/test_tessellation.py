"""Tessellated pictures against geometry, and each way in which the stages can fail to fit."""

import time

import numpy as np
import pytest
from programs import glsl, hlsl

import rendergraph as rg
from rendergraph.tools.cli import main

SIDE = 32
X, Y = np.meshgrid((np.arange(SIDE) + 0.5) / SIDE * 2 - 1, 1 - (np.arange(SIDE) + 0.5) / SIDE * 2)
TRIANGLE = rg.Mesh(position=[(-0.9, -0.8), (0.8, -0.7), (-0.6, 0.9)])  # counter-clockwise
SQUARE = rg.Mesh(position=[(-1, -1), (1, -1), (1, 1), (-1, 1)])

# Members differ in name and order from stage to stage, and TEXCOORD0 is both a control point's and the patch's.
HLSL = """
cbuffer Detail { float level; };
struct Vertex { float spare : SPARE; float2 at : TEXCOORD0; };
struct Incoming { float2 place : TEXCOORD0; };
struct Point { float weight : WEIGHT; float2 corner : TEXCOORD0; };
struct Constants {
    float edges[3] : SV_TessFactor; float inside : SV_InsideTessFactor;
    float2 first : TEXCOORD0; float pair[2] : PAIR; float id : ID;
};
struct Pixel { float4 at : SV_Position; float4 color : COLOR; };
Vertex vs_main(float2 position : POSITION) { Vertex v; v.spare = 9; v.at = position; return v; }
Constants constants(InputPatch<Incoming, 3> patch, uint id : SV_PrimitiveID) {
    Constants c;
    c.edges[0] = c.edges[1] = c.edges[2] = c.inside = level;
    c.first = patch[0].place; c.pair[0] = 5; c.pair[1] = 7; c.id = id;
    return c;
}
[domain("tri")] [partitioning("fractional_odd")] [outputtopology("triangle_cw")]
[outputcontrolpoints(3)] [patchconstantfunc("constants")]
Point hs_main(InputPatch<Incoming, 3> patch, uint i : SV_OutputControlPointID) {
    Point p; p.corner = patch[i].place; p.weight = 2; return p;
}
[domain("tri")]
Pixel ds_main(Constants c, float3 b : SV_DomainLocation, const OutputPatch<Point, 3> points) {
    Pixel p;
    p.at = float4(points[0].corner * b.x + points[1].corner * b.y + points[2].corner * b.z, 0, 1);
    p.color = float4(p.at.xy - c.first, c.pair[1] + c.id, c.edges[1]);
    return p;
}
float4 ps_main(Pixel p) : SV_Target { return p.color; }
"""

VERTEX = "in vec2 position; out vec2 at; void main() { at = position; }"
CONTROL = """
layout(vertices = 4) out; uniform Detail { float level; };
in vec2 at[]; out vec2 corner[]; out float shared_only[]; patch out float total;
void main() {
    corner[gl_InvocationID] = at[min(gl_InvocationID, gl_PatchVerticesIn - 1)];
    shared_only[gl_InvocationID] = gl_InvocationID + 1;
    barrier();
    if (gl_InvocationID == 0) {
        total = shared_only[0] + shared_only[1] + shared_only[2] + shared_only[3];
        gl_TessLevelOuter = float[](level, level, level, level);
        gl_TessLevelInner = float[](level, level);
    }
}"""
EVALUATION = """
layout(quads, ccw) in; in vec2 corner[]; patch in float total; out vec4 color;
void main() {
    vec2 uv = gl_TessCoord.xy;
    gl_Position = vec4(mix(mix(corner[0], corner[1], uv.x), mix(corner[3], corner[2], uv.x), uv.y), 0, 1);
    color = vec4(uv * uv, total, 1);
}"""
FRAGMENT = "in vec4 color; out vec4 result; void main() { result = color; }"


def from_glsl(control=CONTROL, evaluation=EVALUATION, fragment=FRAGMENT, **options):
    stages = {"vertex": VERTEX, "tess_control": control, "tess_evaluation": evaluation, "fragment": fragment}
    shaders = {stage: glsl(text) for stage, text in stages.items() if text}
    return rg.Pipeline(**shaders, **{"topology": "patches", "patch_size": 4, **options})


def scene(pipeline, mesh, **values):
    graph = rg.Graph()
    graph.image("screen", "rgba32f", clear=(0, 0, 0, 0))
    graph.render_pass("p", color="screen").draw(pipeline, mesh, bind=values)
    return graph


def drawn(device, pipeline, mesh, **values):
    return rg.render(scene(pipeline, mesh, **values), (SIDE, SIDE), device=device)


def distance_inside(mesh):
    corners = mesh.attributes["position"]
    edges = zip(corners, np.roll(corners, -1, 0) - corners, strict=True)
    return np.min([(dx * (Y - y) - dy * (X - x)) / np.hypot(dx, dy) for (x, y), (dx, dy) in edges], 0)


def test_hlsl_control_points_and_patch_constants_arrive_by_semantic(device, hlsl_compiler):
    twice = rg.Mesh([0, 0, 0, 0, 1, 2], **TRIANGLE.attributes)  # the patch that shows is number 1
    picture = drawn(device, rg.Pipeline(hlsl(HLSL), topology="patches", cull="back"), twice, level=5)
    inside = distance_inside(TRIANGLE)
    expected = np.dstack([X + 0.9, Y + 0.8, np.full_like(X, 8), np.full_like(X, 5)])
    np.testing.assert_allclose(picture[inside > 0.01], expected[inside > 0.01], atol=0.01)
    assert not picture[inside < -0.01].any()


CLIP_SPACE = """
struct V { float4 at : SV_Position; };
struct C { float edges[4] : SV_TessFactor; float inside[2] : SV_InsideTessFactor; };
V vs_main(float2 position : POSITION) { V v; v.at = float4(position, 0, 1); return v; }
C constants() { C c; for (int i = 0; i < 4; i++) c.edges[i] = 2; c.inside[0] = c.inside[1] = 2; return c; }
[domain("quad")] [partitioning("integer")] [outputtopology("TOPOLOGY")] [outputcontrolpoints(4)]
[patchconstantfunc("constants")]
V hs_main(InputPatch<V, 4> patch, uint i : SV_OutputControlPointID) { return patch[i]; }
[domain("quad")]
float4 ds_main(C c, float2 uv : SV_DomainLocation, const OutputPatch<V, 4> p) : SV_Position {
    return float4(lerp(lerp(p[0].at, p[1].at, uv.x), lerp(p[3].at, p[2].at, uv.x), uv.y).xy / 2 + 1 / 32.0, 0, 1);
}
float4 ps_main() : SV_Target { return 1; }
"""


def test_hlsl_makes_points_and_winds_as_in_direct3d(device, hlsl_compiler):
    def covered(topology, cull):
        shader = hlsl(CLIP_SPACE.replace("TOPOLOGY", topology))
        return drawn(device, rg.Pipeline(shader, topology="patches", patch_size=4, cull=cull), SQUARE)[..., 0]

    assert np.argwhere(covered("point", "none")).tolist() == [[y, x] for y in (7, 15, 23) for x in (8, 16, 24)]
    assert (covered("triangle_ccw", "back").sum(), covered("triangle_ccw", "front").sum()) == (0, 16 * 16)


@pytest.mark.parametrize("level", [1, 2, 8])
def test_a_parabola_is_cut_into_as_many_chords_as_the_level_says(device, level):
    picture = drawn(device, from_glsl(cull="back"), SQUARE, level=level)
    knots = np.linspace(0, 1, level + 1)
    chords = [np.interp((axis + 1) / 2, knots, knots**2) for axis in (X, Y)]
    np.testing.assert_allclose(picture, np.dstack([*chords, np.full_like(X, 10), np.ones_like(X)]), atol=2e-3)


def test_glsl_winds_as_in_opengl(device):
    reversed_ = EVALUATION.replace("ccw", "cw")
    assert not drawn(device, from_glsl(evaluation=reversed_, cull="back"), SQUARE, level=2).any()
    assert drawn(device, from_glsl(evaluation=reversed_, cull="front"), SQUARE, level=2)[..., 3].all()


GEOMETRY = """
layout(triangles) in; layout(triangle_strip, max_vertices = 3) out; out vec4 color;
void main() { for (int i = 0; i < 3; i++) { gl_Position = gl_in[i].gl_Position; color = vec4(3); EmitVertex(); } }"""
ISOLINES = EVALUATION.replace("quads, ccw", "isolines").replace("uv.y), 0, 1)", "uv.y) + vec2(0, 1 / 32.0), 0, 1)")


def test_isolines_and_a_geometry_stage_after_the_tessellator(device):
    rows = drawn(device, from_glsl(evaluation=ISOLINES), SQUARE, level=4)[:, 13, 3]
    assert np.flatnonzero(rows).tolist() == [7, 15, 23, 31]
    assert (drawn(device, from_glsl(geometry=glsl(GEOMETRY)), SQUARE, level=3) == 3).all()


def test_what_the_stages_read_waits_for_the_passes_that_write_it(device):
    control = CONTROL.replace("uniform Detail", "readonly buffer Detail")
    evaluation = EVALUATION.replace("out vec4", "uniform sampler2D tint; out vec4").replace(
        "total, 1)", "textureLod(tint, uv, 0).b, 1)"
    )
    graph = rg.Graph()
    graph.image("screen", "rgba32f")
    graph.buffer("Detail", np.zeros(1, np.float32))
    choose = glsl("buffer Detail { float level; }; void main() { level += 1; }")
    graph.compute_pass("choose", choose, threads=1)
    graph.render_pass("paint", color=graph.image("tint", "rgba32f", clear=(0, 0, 6, 0)))
    graph.render_pass("p", color="screen").draw(from_glsl(control, evaluation), SQUARE)
    with rg.Renderer(graph, (SIDE, SIDE), device=device) as renderer:
        for level in (1, 2, 3):
            picture, knots = renderer.render("screen")["screen"], np.linspace(0, 1, level + 1)
            np.testing.assert_allclose(picture[..., 0], np.interp((X + 1) / 2, knots, knots**2), atol=2e-3)
            np.testing.assert_allclose(picture[..., 2], 6, rtol=1e-5)
        assert "tess_control" in str(renderer.plan) and "tess_evaluation" in str(renderer.plan)


def test_a_file_with_hull_and_domain_entries_still_draws_triangles(device):
    text = CLIP_SPACE.replace("TOPOLOGY", "point")
    covered = drawn(device, rg.Pipeline(hlsl(text)), TRIANGLE)[..., 0] == 1
    assert covered[distance_inside(TRIANGLE) > 0.01].all() and not covered[distance_inside(TRIANGLE) < -0.01].any()


@pytest.fixture
def files(tmp_path):
    texts = {"vert": VERTEX, "tesc": CONTROL, "tese": EVALUATION, "frag": FRAGMENT}
    for suffix, text in texts.items():
        (tmp_path / f"a.{suffix}").write_text("#version 450\n" + text)
    stages = zip(("vertex", "tess_control", "tess_evaluation", "fragment"), texts, strict=True)
    return rg.Pipeline(
        **{stage: tmp_path / f"a.{suffix}" for stage, suffix in stages}, topology="patches", patch_size=4
    )


def test_baked_stages_need_no_compiler(device, tmp_path, files, no_compiler):
    (tmp_path / "b.hlsl").write_text(HLSL)
    assert main(["bake", str(tmp_path)]) == 0
    no_compiler()
    np.testing.assert_allclose(drawn(device, files, SQUARE, level=2)[..., 2], 10, rtol=1e-5)
    picture = drawn(device, rg.Pipeline(tmp_path / "b.hlsl", topology="patches"), TRIANGLE, level=3)
    assert picture[..., 3].max() == pytest.approx(3)


def test_an_edit_to_a_stage_is_reloaded(device, tmp_path, files):
    with rg.Renderer(scene(files, SQUARE, level=2), (2, 2), device=device, reload=True) as renderer:
        assert round(renderer.render("screen")["screen"][0, 0, 2]) == 10
        (tmp_path / "a.tesc").write_text("#version 450\n" + CONTROL.replace("ID + 1", "ID + 2"))
        deadline = time.monotonic() + 30
        while round(renderer.render("screen")["screen"][0, 0, 2]) != 14:
            assert time.monotonic() < deadline
            time.sleep(0.01)


def edited(old, new, **options):
    assert old in HLSL
    return lambda: rg.Pipeline(hlsl(HLSL.replace(old, new)), topology="patches", **options)


MISMATCHES = {
    'tess_control .*needs topology="patches", not "triangles"': lambda: from_glsl(topology="triangles", patch_size=3),
    'patch_size .*needs topology="patches"': lambda: rg.Pipeline(hlsl(HLSL), patch_size=4),
    "patch_size .*whole number from 1": lambda: from_glsl(patch_size=0),
    "patch_size is 1,000, and .* allows at most": lambda: from_glsl(patch_size=1000),
    "no tess_control stage.*Add a hs_main": lambda: from_glsl(control=None),
    "no tess_evaluation stage.*Add a ds_main": lambda: from_glsl(evaluation=None),
    'a.tese is a tess_evaluation shader.*topology="patches"': lambda: rg.Pipeline("a.tese", vertex=glsl(VERTEX)),
    "takes patches of 3 vertices, and the pipeline makes them of 4": edited("", "", patch_size=4),
    "takes 4 control points, and the tess_control stage makes 3": edited("<Point, 3>", "<Point, 4>"),
    "differ in their domain: triangles and quads": edited('[domain("tri")]\nPixel', '[domain("quad")]\nPixel'),
    "no tessellation stage gives the winding": edited('[outputtopology("triangle_cw")]', ""),
    "never writes SV_TessFactor": lambda: from_glsl(CONTROL.replace("gl_TessLevelOuter =", "float x[] =")),
    "never writes SV_InsideTessFactor": lambda: from_glsl(CONTROL.replace("gl_TessLevelInner =", "float x[] =")),
    'reads "total", .* does not write for each vertex': lambda: from_glsl(
        evaluation=EVALUATION.replace("patch in float total", "in float total[]").replace("total, 1", "total[0], 1")
    ),
    "geometry shader takes triangles, but tessellation makes lines": lambda: from_glsl(
        evaluation=ISOLINES, geometry=glsl(GEOMETRY)
    ),
}


@pytest.mark.parametrize("message", MISMATCHES)
def test_a_mismatch_is_named_with_the_users_line(device, message):
    with pytest.raises(rg.Error, match=message) as caught:
        drawn(device, MISMATCHES[message](), SQUARE, level=1)
    assert "test_tessellation.py:" in str(caught.value)


def test_a_device_without_tessellation_says_so(device, monkeypatch):
    assert ("tessellation" in device.features) == ("tessellationShader" in device._gpu.adapter.features)
    monkeypatch.setattr(device._gpu.adapter, "features", device._gpu.adapter.features - {"tessellationShader"})
    assert "tessellation" not in device.features
    with pytest.raises(rg.DeviceError, match=r'pass "p".*tess_control stage needs .*"tessellation" in device.features'):
        drawn(device, from_glsl(fragment=FRAGMENT.replace("result", "other")), SQUARE, level=1)


FROM_CONTROL_POINTS = """
struct V { float2 at : AT; };
struct C { float lines[2] : SV_TessFactor; };
V vs_main(float2 position : POSITION) { V v; v.at = position; return v; }
C constants(const OutputPatch<V, 4> made) { C c; c.lines[0] = made[2].at.x; c.lines[1] = 9; return c; }
[domain("isoline")] [partitioning("integer")] [outputtopology("line")] [outputcontrolpoints(4)]
[patchconstantfunc("constants")]
V hs_main(const InputPatch<V, 4> patch, uint i : SV_OutputControlPointID, uint id : SV_PrimitiveID) {
    V v; v.at = patch[i].at * 4 * id; return v;
}
[domain("isoline")]
float4 ds_main(C c, float2 uv : SV_DomainLocation) : SV_Position { return float4(uv * 2 - 1 + 1 / 32.0, 0, 1); }
float4 ps_main() : SV_Target { return 1; }
"""


def test_a_patch_constant_function_sees_the_control_points_that_were_made(device, hlsl_compiler):
    twice = rg.Mesh([0, 1, 2, 3] * 2, **SQUARE.attributes)  # patch 0 gets no lines, and patch 1 four
    picture = drawn(device, rg.Pipeline(hlsl(FROM_CONTROL_POINTS), topology="patches", patch_size=4), twice)
    assert np.flatnonzero(picture[:, 13, 0]).tolist() == [7, 15, 23, 31]
