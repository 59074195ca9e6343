import re

import pytest
from spirv.support import (
    RED,
    assert_valid,
    by_name,
    disassemble,
    fullscreen,
    glsl,
    hlsl,
    locations,
    needs_slang,
    program,
    reflect,
)

from rendergraph.core.errors import ShaderError
from rendergraph.spirv.link import specialise

VERTEX = """
struct Out {
    float4 p : SV_Position; float3 normal : NORMAL; float2 uv : TEXCOORD; float2 uv2 : TEXCOORD1; uint k : K;
};
Out vs_main(float3 p : POSITION) { Out o; o.p = p.xyzz; o.normal = p; o.uv = p.xy; o.uv2 = p.yz; o.k = 1; return o; }
"""
GEOMETRY = """
struct In { float2 second : TEXCOORD1; float4 p : SV_Position; };
struct Next { float2 spare : SPARE; float4 p : SV_Position; float2 passed : PASSED; };
[maxvertexcount(2)] void gs_main(line In v[2], inout PointStream<Next> points) {
    for (int i = 0; i < 2; i++) { Next o; o.spare = 0; o.p = v[i].p; o.passed = v[i].second; points.Append(o); }
}
float4 ps_main(float2 last : PASSED) : SV_Target { return last.xyxy; }
"""


def test_varyings_link_by_semantic(hlsl_compiler):
    fragment = """
    struct Targets { float4 b : SV_Target2; float4 a : SV_Target0; };
    Targets ps_main(uint n : K, float2 b : texcoord1, float2 a : TEXCOORD0) {
        Targets t; t.a = a.xyxy; t.b = b.xyxy * n; return t;
    }"""
    built = program(shared=hlsl(VERTEX + fragment))
    out, into = locations(built.stages[0], "outputs"), locations(built.stages[1], "inputs")
    assert out.keys() == {"uv", "uv2", "k"}
    assert into == {"a": out["uv"], "b": out["uv2"], "n": out["k"]}
    assert {v.name: v.location for v in built.outputs} == {"a": 0, "b": 2}


def test_a_geometry_stage_links_on_both_sides_and_gets_a_point_size(hlsl_compiler):
    built = program(shared=hlsl(VERTEX + GEOMETRY))
    vertex, geometry, fragment = built.stages
    assert built.takes == ("lines", 2)
    assert locations(geometry, "inputs") == {"second": locations(vertex, "outputs")["uv2"]}
    assert locations(fragment, "inputs") == {"last": locations(geometry, "outputs")["passed"]}
    sized = specialise(built, {}, points=True)
    assert_valid(sized)
    assert ["PointSize" in disassemble(code) for code in sized] == [False, True, False]


def test_glsl_links_by_name_and_then_by_explicit_location():
    built = program(
        vertex=glsl("""
        in vec3 unused; layout(location = 0) in vec3 position; in vec2 st;
        out vec2 a; out vec2 b; layout(location = 5) out vec2 placed; out Data { vec3 n; mat2 m; } data; out vec4 spare;
        void main() { a = b = placed = st; data.n = position; data.m = mat2(1); spare.x = 1; gl_Position = vec4(1); }
        """),
        fragment=glsl("""
        in Data { vec3 n; mat2 m; } fs; in vec2 b; layout(location = 5) in vec2 renamed; in vec2 a; in vec2 never_read;
        out vec4 colours[2];
        void main() { colours[0] = vec4(a, b); colours[1] = vec4(fs.m * renamed, fs.n.xy); }"""),
    )
    out, into = locations(built.stages[0], "outputs"), locations(built.stages[1], "inputs")
    out["renamed"] = out.pop("placed")
    assert into == out and len(set(out.values())) == 4
    assert {v.name: v.location for v in built.inputs} == locations(built.stages[0], "inputs")
    assert {v.name for v in built.inputs} == {"position", "st"}
    assert [v.location for v in built.outputs] == [0, 1]


def test_languages_mix_by_name():
    fragment = glsl("in vec2 uv2; out vec4 c; void main() { c = uv2.xyxy; }")
    vertex, fragment = program(vertex=hlsl(VERTEX), fragment=fragment).stages
    assert locations(vertex, "outputs") == locations(fragment, "inputs") == {"uv2": 0}


@pytest.mark.parametrize(
    ("parameter", "message"),
    [
        ("float2 x : TEXCOORD2", r'reads "x : TEXCOORD2", which the vertex stage does not write.*"uv2 : TEXCOORD1"'),
        ("float3 x : TEXCOORD0", "as float3, but the vertex stage writes .* as float2"),
        ("float2 x : K", "as float2, but the vertex stage writes .* as uint1"),
    ],
)
def test_an_input_that_does_not_fit_is_refused(parameter, message):
    with pytest.raises(ShaderError, match=message):
        program(shared=hlsl(VERTEX + f"float4 ps_main({parameter}) : SV_Target {{ return x.x; }}"))


def test_automatic_locations_never_link_different_names():
    with pytest.raises(ShaderError, match='reads "colour"'):
        program(
            vertex=glsl("out vec4 color; void main() { gl_Position = color = vec4(1); }"),
            fragment=glsl("in vec4 colour; out vec4 c; void main() { c = colour; }"),
        )


def test_the_triangle_feeds_the_first_input_whatever_it_is_called():
    for source in (
        hlsl("float4 ps_main(float4 p : SV_Position, float2 st : WHATEVER3) : SV_Target { return st.xyxy + p; }"),
        glsl("layout(location = 7) in vec2 st; out vec4 c; void main() { c = st.xyxy; }"),
    ):
        built = fullscreen(source)
        assert built.builtin_triangle and not built.inputs
        assert locations(built.stages[1], "inputs") == {"st": locations(built.stages[0], "outputs")["uv"]}
    assert not fullscreen(hlsl(VERTEX + RED)).builtin_triangle


def test_which_stages_a_shared_source_gives():
    assert [code.stage for code in program(shared=hlsl(VERTEX)).stages] == ["vertex"]
    two = VERTEX + RED + "float4 other() : SV_Target { return 0; }\n#if 0\nvoid gs_main() {}\n#endif"
    assert [code.entry for code in program(shared=hlsl(two, "other")).stages] == ["vs_main", "other"]
    two = "uniform A { vec4 a; }; uniform B { vec4 b; }; out vec4 c; void main() { c = a; } void other() { c = b; }"
    assert list(by_name(fullscreen(glsl(two, "other")))) == ["B"]


@pytest.mark.parametrize(
    ("stages", "message"),
    [
        ({"shared": hlsl(RED)}, "no vertex stage"),
        ({"shared": hlsl(VERTEX + RED, "ps_mian")}, 'no entry point "ps_mian".*Did you mean "ps_main"'),
        ({"shared": hlsl("float4 PSMain() : SV_Target { return 0; }")}, 'entry=.*"PSMain"'),
        ({"compute": hlsl("")}, 'no entry point "cs_main"'),
        ({"shared": hlsl("float4 vs_main() : POSITION { return 0; }" + RED)}, "never writes SV_Position"),
        (
            {"fragment": hlsl("float4 ps_main(float2 a : A, float2 b : B) : SV_Target { return a.x + b.x; }")}
            | {"fullscreen": True},
            "only one input",
        ),
    ],
)
def test_a_pipeline_that_cannot_work_is_refused(stages, message):
    with pytest.raises(ShaderError, match=message):
        program(**stages)


def test_points_get_a_size_unless_the_shader_sets_one():
    def stores(source):
        codes = specialise(program(vertex=source), {}, points=True)
        assert_valid(codes)
        assert "BuiltIn PointSize" in disassemble(codes[0])
        return re.findall(r"OpStore \S+ %float_(\d+)", disassemble(codes[0]))

    assert stores(glsl("void main() { gl_Position = vec4(0); }")) == ["1"]
    assert stores(glsl("void main() { gl_Position = vec4(0); gl_PointSize = 7; }")) == ["7"]
    assert stores(hlsl(VERTEX)) == ["1"]


def assert_formats_are_set_apart(source):
    built = program(compute=source)
    found = by_name(built)
    codes = specialise(built, {found["a"].binding: 4, found["b"].binding: 15}, points=False)
    assert_valid(codes)
    assert {image["name"]: image["format"] for image in reflect(codes[0])["images"]} == {"a": "rgba8", "b": "r8"}
    assert "WithoutFormat" not in disassemble(codes[0])


def test_hlsl_images_of_one_type_get_their_own_formats(hlsl_compiler):
    assert_formats_are_set_apart(
        hlsl("""
        RWTexture2D<float4> a, b;
        void twice(RWTexture2D<float4> image) { image[int2(0, 0)] = image[int2(1, 0)] * 2; }
        [numthreads(1, 1, 1)] void cs_main() { twice(a); twice(b); }""")
    )


def test_glsl_functions_are_copied_for_each_format():
    assert_formats_are_set_apart(
        glsl("""
        uniform writeonly image2D a, b[2];
        void put(writeonly image2D image, int x) {
            switch (x) { case 1: imageStore(image, ivec2(x), vec4(sqrt(x)).wzyx); break; default: return; }
        }
        void row(writeonly image2D image) { for (int x = 0; x < 4; x++) put(image, x); }
        void main() { row(a); row(b[1]); put(b[0], 1); }""")
    )


@pytest.mark.parametrize(
    ("compiler", "body"),
    [
        ("glslc", "Texture2D t = a; if (k > 0) t = b; return t.Load(0);"),
        ("glslc", "SamplerState s = near; if (k > 0) s = far; return a.Sample(s, 0);"),
        pytest.param("slang", "Texture2D t[2] = {a, b}; return t[k].Load(0);", marks=needs_slang),
        pytest.param("slang", "StructuredBuffer<float4> t = c; if (k > 0) t = d; return t[0];", marks=needs_slang),
    ],
    ids=["texture", "sampler", "slang array", "slang buffer"],
)
def test_a_resource_that_is_chosen_through_a_variable_is_refused(monkeypatch, compiler, body):
    monkeypatch.setenv("RENDERGRAPH_COMPILER", compiler)
    declared = "Texture2D a, b; SamplerState near, far; StructuredBuffer<float4> c, d; int k;"
    with pytest.raises(ShaderError, match="chooses a texture, sampler or buffer as it runs"):
        fullscreen(hlsl(f"{declared} float4 ps_main() : SV_Target {{ {body} }}"))
