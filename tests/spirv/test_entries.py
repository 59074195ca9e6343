"""Entry points and languages that are found without being named, and stages that link by location."""

import numpy as np
import pytest
from spirv.support import file, glsl, hlsl, locations, program

import rendergraph as rg
from rendergraph.tools import cli

PLACE = "float4 {}(float2 position : POSITION) : SV_Position {{ return float4(position, 0, 1); }}\n"
PAINT = "float4 {}() : SV_Target {{ return 1; }}\n"
MARKED = '[shader("vertex")] ' + PLACE.format("place") + '[shader("pixel")]\n' + PAINT.format("paint")
COUNT = 'RWStructuredBuffer<uint> n; [shader("compute")] [numthreads(4, 1, 1)] void count() { n[0] = 1; }'
GEOMETRY = """struct V { float4 at : SV_Position; };
    [shader("geometry")] [maxvertexcount(1)] void dots(triangle V v[3], inout PointStream<V> s) { s.Append(v[0]); }"""


def entries(**stages):
    return [code.entry for code in program(**stages).stages]


def test_marked_functions_are_entry_points(hlsl_compiler):
    assert entries(shared=hlsl(MARKED + COUNT)) == ["place", "paint"]
    assert entries(compute=hlsl(MARKED + COUNT)) == ["count"]


def test_default_names_come_before_marks():
    assert entries(shared=hlsl(MARKED + GEOMETRY)) == ["place", "dots", "paint"]
    assert entries(shared=hlsl(MARKED + GEOMETRY + PAINT.format("ps_main"))) == ["place", "ps_main"]


def test_several_marks_for_a_stage_need_a_choice():
    source = MARKED + '#ifndef ONE\n[shader("fragment")] ' + PAINT.format("other") + "#endif"
    with pytest.raises(rg.ShaderError, match=r'several .* fragment stage: "paint", "other".* entry='):
        entries(shared=hlsl(source))
    assert entries(shared=hlsl(source, "other")) == ["place", "other"]
    assert entries(shared=hlsl(source, ONE="1")) == ["place", "paint"]
    with pytest.raises(rg.ShaderError, match='no entry point "ps_main"'):
        entries(shared=hlsl(MARKED, "ps_main"))


def test_main_is_the_entry_of_the_stage_that_a_file_is_for_and_is_baked(tmp_path, no_compiler):
    texts = {"a.vert": "// #version 450\n" + PLACE, "a.frag.hlsl": PAINT, "b.hlsl": PLACE}
    for name, text in texts.items():
        (tmp_path / name).write_text(text.format("main"))
    (tmp_path / "marked.hlsl").write_text(MARKED)
    vertex, fragment, unsuffixed = (file(tmp_path / name) for name in texts)
    assert vertex.language == "hlsl"
    assert entries(vertex=unsuffixed, shared=fragment) == ["main", "main"]
    with pytest.raises(rg.ShaderError, match='no entry point "ps_main"'):
        entries(vertex=unsuffixed, fragment=vertex)
    assert cli.main(["bake", str(tmp_path)]) == cli.main(["bake", "--check", str(tmp_path)]) == 0
    no_compiler()
    graph, mesh = rg.Graph(), rg.Mesh(position=np.zeros((3, 2), "f4"))
    scene = graph.render_pass("all", color="screen")
    scene.draw(rg.Pipeline(tmp_path / "marked.hlsl"), mesh)
    scene.draw(rg.Pipeline(vertex=tmp_path / "a.vert", fragment=tmp_path / "a.frag.hlsl"), mesh)
    assert "all" in str(rg.plan(graph, (1, 1)))


def test_glsl_without_its_version_line_is_told_so(tmp_path):
    (tmp_path / "a.frag").write_text("out vec4 color;\nvoid main() { color = vec4(1); }")
    with pytest.raises(rg.ShaderError, match=r"read as HLSL.*#version"):
        program(shared=file(tmp_path / "a.frag"), fullscreen=True)


WRITER = """struct V {
    float4 at : SV_Position; [[vk::builtin("PointSize")]] float size : PSIZE;
    [[vk::location(0)]] float2 uv : TEXCOORD0; [[vk::location(1)]] float3 ink : COLOUR;
};
V vs_main(float4 p : POSITION) { V v; v.at = p; v.size = 4; v.uv = p.xy; v.ink = p.xyz; return v; }"""


@pytest.mark.parametrize("semantics", [("UV", "COLOR"), ("COLOUR", "TEXCOORD0")], ids=["others", "exchanged"])
def test_hlsl_links_by_location_where_the_semantics_do_not_fit(hlsl_compiler, semantics):
    reader = "float4 ps_main({}float2 st : {}, {}float3 tint : {}) : SV_Target {{ return float4(tint, st.x); }}"
    located = reader.format("[[vk::location(0)]] ", semantics[0], "[[vk::location(1)]] ", semantics[1])
    vertex, fragment = program(vertex=hlsl(WRITER), fragment=hlsl(located)).stages
    written, read = locations(vertex, "outputs"), locations(fragment, "inputs")
    assert (read["st"], read["tint"]) == (written["uv"], written["ink"])
    with pytest.raises(rg.ShaderError, match="the fragment stage reads"):
        program(vertex=hlsl(WRITER), fragment=hlsl(reader.format("", semantics[0], "", semantics[1])))


def test_an_array_among_located_varyings_links_by_its_semantic(hlsl_compiler):
    source = """struct V { float4 at : SV_Position; [[vk::location(0)]] float a[3] : A; float2 uv : UV; };
        V vs_main() { return (V)1; }
        float4 ps_main(V v) : SV_Target { return v.a[2] + v.uv.x; }"""
    vertex, fragment = program(shared=hlsl(source)).stages
    assert locations(vertex, "outputs")["uv"] == locations(fragment, "inputs")["uv"]


def test_glsl_links_by_location_where_only_some_names_match():
    writer = """layout(location = 0) out vec2 a; layout(location = 1) out vec2 b;
        void main() { a = vec2(1); b = vec2(2); gl_Position = vec4(1); }"""
    reader = """layout(location = 0) in vec2 b; layout(location = 1) in vec2 c; out vec4 color;
        void main() { color = vec4(b, c); }"""
    vertex, fragment = program(vertex=glsl(writer), fragment=glsl(reader)).stages
    assert (locations(vertex, "outputs"), locations(fragment, "inputs")) == ({"a": 0, "b": 1}, {"b": 0, "c": 1})
