"""Varyings that are more than a vector arrive whole, and each part where it belongs."""

import pytest
from spirv.support import glsl, hlsl, program

import rendergraph as rg
from rendergraph.core.stages import stages_drawing

TRIANGLE = [(-1, -1, 0), (3, -1, 0), (-1, 3, 0)]
HLSL = """
struct Plain { float a; float b; };
struct Named { float a : A; float b : B; };
struct V { float4 p : SV_Position; MEMBERS };
V vs_main(float3 p : POSITION) { V v = (V)0; v.p = float4(p, 1); OTHER = 3; WANTED = 4; return v; }
float4 ps_main(V v) : SV_Target { return WANTED; }
"""
TESSELLATION = """
struct Levels { float edges[3] : SV_TessFactor; float inside : SV_InsideTessFactor; };
Levels levels() { Levels k; k.edges[0] = k.edges[1] = k.edges[2] = k.inside = 1; return k; }
[domain("tri")] [partitioning("integer")] [outputtopology("triangle_cw")] [outputcontrolpoints(3)]
[patchconstantfunc("levels")] V hs_main(InputPatch<V, 3> v, uint i : SV_OutputControlPointID) { return v[i]; }
[domain("tri")] V ds_main(Levels k, float3 at : SV_DomainLocation, const OutputPatch<V, 3> v) {
    V made = v[0]; made.p = at.x * v[0].p + at.y * v[1].p + at.z * v[2].p; return made;
}
"""
GEOMETRY = """
[maxvertexcount(3)] void gs_main(triangle V v[3], inout TriangleStream<V> made) {
    for (int i = 0; i < 3; i++) made.Append(v[i]);
}
"""
MEMBERS = {
    "twins": ("Plain one : ONE; Plain two : TWO;", "v.one.b", "v.two.b"),
    "structs": ("Named all[2];", "v.all[0].b", "v.all[1].b"),
    "plain structs": ("Plain all[2] : ALL;", "v.all[0].b", "v.all[1].b"),
    "grid": ("float grid[2][2] : GRID;", "v.grid[0][0]", "v.grid[1][0]"),
}


def pixel(device, pipeline):
    graph = rg.Graph()
    graph.image("screen", "rgba32f")
    graph.render_pass("p", color="screen").draw(pipeline, rg.Mesh(position=TRIANGLE))
    return rg.render(graph, (1, 1), device=device)[0, 0].tolist()


def arrives(device, members, between="", topology="triangles"):
    defines = dict(zip(("MEMBERS", "OTHER", "WANTED"), members, strict=True))
    program(shared=hlsl(HLSL + between, **defines), open_to=stages_drawing(topology))
    return pixel(device, rg.Pipeline(rg.Shader(source=HLSL + between, defines=defines), topology=topology)) == [4] * 4


@pytest.mark.parametrize("kind", MEMBERS)
def test_parts_that_share_a_name_or_a_semantic_stay_apart(device, kind):
    assert arrives(device, MEMBERS[kind])


@pytest.mark.parametrize("kind", ["twins", "grid"])
def test_each_control_point_gets_its_own_nested_parts(device, kind):
    assert arrives(device, MEMBERS[kind], TESSELLATION, "patches")


@pytest.mark.parametrize(
    ("between", "topology"),
    [("", "triangles"), (GEOMETRY, "triangles"), (TESSELLATION, "patches")],
    ids=["directly", "geometry", "tessellation"],
)
def test_a_matrix_passes_through_every_stage(device, hlsl_compiler, between, topology):
    assert arrives(device, ("float3x3 turn : TURN;", "v.turn[2][1]", "v.turn[1][2]"), between, topology)


def blocks(written, writes, read, reads):
    return {
        "vertex": glsl(f"in vec3 position; out {written}; void main() {{ gl_Position = vec4(position, 1); {writes} }}"),
        "fragment": glsl(f"in {read}; out vec4 color; void main() {{ color = {reads}; }}"),
    }


def test_an_array_of_blocks_goes_by_the_name_of_its_type(device):
    writes = "made[0].a = vec2(1, 2); made[1].a = vec2(3, 4);"
    stages = blocks("Data { vec2 a; } made[2]", writes, "Data { vec2 a; } given[2]", "vec4(given[0].a, given[1].a)")
    pipeline = rg.Pipeline(**{stage: rg.Shader(source=source.text) for stage, source in stages.items()})
    assert pixel(device, pipeline) == [1, 2, 3, 4]


def test_members_in_another_order_are_refused():
    stages = blocks("Data { vec2 a; vec2 b; }", "a = vec2(1); b = vec2(2);", "Data { vec2 b; vec2 a; }", "vec4(a, b)")
    with pytest.raises(rg.ShaderError, match='members of "Data" as "b", "a", and the vertex stage as "a", "b"'):
        program(**stages)
