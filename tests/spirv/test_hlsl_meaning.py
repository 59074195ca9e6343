"""HLSL's corrections in the places where people write expressions, and in shaders that were baked without them."""

import random

import numpy as np
import pytest
from spirv.support import file, fullscreen, hlsl, needs_slang, program, uncorrected

import rendergraph as rg
from rendergraph.spirv import baked
from rendergraph.spirv.declarations import scan
from rendergraph.spirv.hlsl.rewriting import correct
from rendergraph.spirv.sources import gather
from rendergraph.spirv.units import Job, Unit, seal, unseal
from rendergraph.tools import cli


def pixels(device, shader, width=1, **values):
    graph = rg.Graph()
    graph.image("screen", "rgba32f")
    graph.fullscreen_pass("p", shader, color="screen", bind=values)
    return rg.render(graph, (width, 2), device=device)[0]


GLOBALS = """
#define ONE 1
float one;
cbuffer Values { float2x2 turn; int minus; };
StructuredBuffer<int2> pairs;
Texture2D<float> map;
struct Totals { float sum; int counts[2]; };
struct Nested { float3 first; Totals inner[2]; float2x2 last; };
static const Totals ONES = (Totals)1;
static Totals totals; static float3 drift;
static const int LENGTH = -7 % 4 + 4 + (1 << 32);
static const float PART = 5.5 % 2.0;
static const float4 LIT = lit(0.5, 0.5, 2);
static const float MIXED = max(1.0, 2.0) + sign(-3.0) + (1.0 <= 2.0 ? 4 : 0) + fmod(-7.0, 4.0) + dot(int2(1, 2), 1);
static const float TWICE = 2 * MIXED;
static const bool SOME = any(float2(0, 1) > 0.5) && all(uint2(1, 2));
static const float2x2 SQUARES = float2x2(1, 2, 3, 4) * float2x2(1, 2, 3, 4);
namespace shapes { float2x2 count() { return float2x2(1, 2, 3, 4); } }
typedef matrix<float, 2, 2> Square;
struct Holder { Square held; Square squared() { return held * held; } };
float fmod(float alone) { return 7; }
float log2(Totals of) { return 0; }
static int calls;
float counted() { return ++calls; }
"""
PLACES = [
    ("r = float(0xFFFFFFFF) / 4294967296.0;", 1),
    ("totals.sum += one; totals.counts[1] += 2; drift += 3; r = totals.sum + totals.counts[1] + drift.y;", 6),
    ("float a[LENGTH]; a[1] = PART; r = float4(LENGTH, a[1], LIT.yz);", [2, 1.5, 0.5, 0.25]),
    ("r = (float4)(turn * turn);", [1, 4, 9, 16]),
    ("r = float4(TWICE, SOME, SQUARES[1]);", [10, 1, 9, 16]),
    ("Holder h; h.held = turn; r = (float4)(h.squared() * shapes::count());", [1, 8, 27, 64]),
    ("int x = minus; x *= pairs[1].y * 0.5; r = float4(x, pairs[0] % 4, sign(map.Load(0)) / 2);", [-7, -1, 2, 0]),
    ("int a[2] = { 7, -7 }; int i = one; a[i--] %= 4; r = float4(a[0], a[1], i, 0);", [7, -3, 0, 0]),
    ("float sign = 2; r = float4(sign, fmod(one), fmod(-1.25, one), ONE.xx.y);", [2, 7, -0.25, 1]),
    ("{ float turn = 3; r.x = turn * turn; } r.y = (turn * turn)[1][1];", [9, 16, 0, 0]),
    ("switch (minus % 4) { case -5 % 4: r = 1; break; default: r = 2; }", 1),
    ("for (int k = 0; k < 2; k++) if (k) r += minus % 3; else r += minus % 2; do r += minus % 4; while (0);", -4),
    ("float x = one > 0 ? counted() : counted(); bool b = one < 0 && counted() > 0; r = calls;", 3),
    ("Nested n = (Nested)(2.5 * one); r = float4(n.first.z, n.inner[1].counts[1], n.last[1][0], ONES.counts[1]);",
     [2.5, 2, 2.5, 1]),
    ("r = float4(sqrt(pairs[1].y * 3), exp2(pairs[1].yy), log2(max(pairs[1].y, 4)));", [3, 8, 8, 2]),
    ("r = slopes;", [4, 5, 4, 5]),
    ("r = select(bool4(1, 0, 1, 0), one, 2.0) + and(one > 0, true) + or(false, one < 0);", [2, 3, 2, 3]),
    ("r = clamp(sign(-one), 0, 1.0) + step(0.5, sign(one)) + lerp(0, 2, sign(one)) + min(1.#INF, one);", 4),
    ("uint status; r = map.Load(int3(0, 0, 0), int2(0, 0), status); r += CheckAccessFullyMapped(status);", -2),
]  # fmt: skip
BLOCKS = "\n".join(f"if (int(at.x) == {k}) {{ {code} }}" for k, (code, _) in enumerate(PLACES))
PROGRAM = f"""{GLOBALS}float4 ps_main(float4 at : SV_Position) : SV_Target {{
    float4 r = 0, slopes = ddx(float2x2(at.x, 2 * at.x, 0, at.y))[0].xyxy + fwidth(at.x - at.y) + ddy_fine(at.y);
    {BLOCKS}
    return r;
}}"""


def test_types_are_followed_wherever_a_value_comes_from(device, hlsl_compiler):
    values = {"one": 1, "turn": [[1, 2], [3, 4]], "minus": -5, "pairs": [[-5, 6], [0, 3]]}
    got = pixels(device, rg.Shader(source=PROGRAM), len(PLACES), map=rg.Texture(np.float32([[-3]])), **values)
    np.testing.assert_allclose(got, [np.broadcast_to(expected, 4) for _, expected in PLACES], atol=1e-5)


ATOMICS = [  # on 12
    *[("Add", "-1", 11), ("Min", "3", 3), ("Max", "13u", 13), ("And", "6", 4), ("Or", "1", 13), ("Xor", "5", 9)],
    *[("Exchange", "2, was", 2), ("CompareExchange", "12, 3, was", 3)],
    *[("CompareStore", "12, 4", 4), ("CompareStore", "11, 4", 12)],
]


def test_interlocked_operations(device, hlsl_compiler):
    calls = "".join(
        f"{{ int was; Interlocked{name}(typed[{k}], {rest}); }} {{ uint was; raw.Interlocked{name}({4 * k}, {rest}); }}"
        for k, (name, rest, _) in enumerate(ATOMICS)
    )
    source = f"RWStructuredBuffer<int> typed; RWByteAddressBuffer raw; [numthreads(1, 1, 1)] void cs_main() {{{calls}}}"
    graph = rg.Graph()
    names = [graph.buffer(name, np.full(len(ATOMICS), 12, "i4")) for name in ("typed", "raw")]
    graph.compute_pass("p", rg.Shader(source=source), threads=1)
    with rg.Renderer(graph, (1, 1), device=device) as renderer:
        frame = renderer.render(names)
        assert frame["typed"].tolist() == frame["raw"].tolist() == [result for _, _, result in ATOMICS]


def test_four_depths_are_gathered_and_compared(device, hlsl_compiler):
    graph = rg.Graph()
    graph.image("screen", "rgba32f")
    graph.image("depths", "depth", size=(2, 2), persistent=True)
    source = """Texture2D<float> depths; SamplerComparisonState s { ComparisonFunc = GREATER; };
        float4 ps_main() : SV_Target { return depths.GatherCmp(s, float2(0.5, 0.5), 0.5); }"""
    graph.fullscreen_pass("p", rg.Shader(source=source), color="screen")
    with rg.Renderer(graph, (1, 1), device=device) as renderer:
        renderer.write("depths", np.float32([[0.1, 0.9], [0.8, 0.7]]))
        assert renderer.render("screen")["screen"].ravel().tolist() == [0, 0, 0, 1]


def test_every_texel_is_resident(device):
    source = """#version 450\n#extension GL_ARB_sparse_texture2 : require
        uniform sampler2D map; out vec4 color;
        void main() { int r = sparseTextureARB(map, vec2(0.5), color); color.a = int(sparseTexelsResidentARB(r)); }"""
    texture = rg.Texture(np.float32([[[1, 2, 3, 4]]]))
    assert pixels(device, rg.Shader(source=source), map=texture).tolist() == [[1, 2, 3, 1]]


def test_a_geometry_stage_chooses_its_layer_and_viewport(hlsl_compiler):
    source = """struct V { float4 at : SV_Position; }; V vs_main() { return (V)0; }
        struct G { float4 at : SV_Position; uint l : SV_RenderTargetArrayIndex; uint v : SV_ViewportArrayIndex; };
        [maxvertexcount(1)] void gs_main(triangle V v[3], inout PointStream<G> s) { s.Append((G)0); }"""
    assert len(program(shared=hlsl(source)).stages) == 2


def test_clip_takes_a_matrix(device, hlsl_compiler):
    source = "float4 ps_main(float4 at : SV_Position) : SV_Target { clip(float2x2(1, 1, 1, at.x - 1)); return 1; }"
    assert pixels(device, rg.Shader(source=source), 2)[:, 0].tolist() == [0, 1]


def test_an_error_beside_a_correction_keeps_its_file_and_line(tmp_path, hlsl_compiler):
    (tmp_path / "light.hlsli").write_text(
        "float4 light(float x) {\n  float e; frexp(x,\n e);\n  return lit(x, e, oops);\n}"
    )
    (tmp_path / "a.hlsl").write_text(
        '\n#include "light.hlsli"\nfloat4 ps_main() : SV_Target { return light(5.0 % 2); }'
    )
    with pytest.raises(rg.ShaderError, match=r"^\S*light.hlsli:4: .*oops.*\n    return lit\(x, e, oops\);"):
        fullscreen(file(tmp_path / "a.hlsl"))


@pytest.mark.parametrize(
    ("compiler", "value", "advice"),
    [
        ("glslc", "raw.Load<float4>(0)", "COMPILER=slang"),
        ("glslc", "ResourceDescriptorHeap[0]", "bind it by its name"),
        pytest.param("slang", "float4(1, 2, 3, 4)", "COMPILER=glslc", marks=needs_slang),
    ],
)
def test_what_a_compiler_lacks_is_an_error_with_a_way_out(monkeypatch, compiler, value, advice):
    monkeypatch.setenv("RENDERGRAPH_COMPILER", compiler)
    with pytest.raises(rg.ShaderError, match=f"(?s)source>:2: .*{advice}"):
        fullscreen(hlsl(f"ByteAddressBuffer raw;\nfloat3 ps_main() : SV_Target {{ return {value}; }}"))


@pytest.mark.parametrize("declaration", ["float a[4] = (float[4])0", "float2 a[2] = { 1, 2, 3, 4 }"])
def test_arrays_that_glslc_cannot_fill_are_refused_in_favour_of_slang(declaration):
    with pytest.raises(rg.ShaderError, match=r"(?s)source>:1: .*COMPILER=slang"):
        fullscreen(hlsl(f"float4 ps_main() : SV_Target {{ {declaration}; return a[1].x; }}"))


def test_text_that_needs_no_correction_is_compiled_as_it_is():
    source = "float4x4 m; float4 ps_main(float4 p : P, uint i : I) : SV_Target { return mul(m, p) * 2 + (i % 3 << 1); }"
    assert correct(source, slang=False).text is None


def test_damaged_text_is_left_for_the_compiler_to_report():
    words = PROGRAM.replace("(", " ( ").replace(")", " ) ").split(" ")
    for run in range(60):
        rng, damaged = random.Random(run), list(words)
        for _ in range(rng.choice([1, 3, 30])):
            damaged[rng.randrange(len(damaged))] = rng.choice(["", *rng.sample(words, 3), "{", "}", "<", "[", ","])
        text = " ".join(damaged[: rng.choice([len(words), rng.randrange(len(words))])])
        corrected = correct(text, slang=bool(run % 2)).text
        assert corrected is None or corrected.partition('#line 1 "0.src"\n')[2].count("\n") == text.count("\n")


def test_brackets_without_end_are_an_error():
    with pytest.raises(rg.ShaderError, match="too deeply"):
        fullscreen(hlsl(f"float4 ps_main() : SV_Target {{ return {'(' * 500}1{')' * 500}; }}"))


EARLY = """float x; int n; uint count; ByteAddressBuffer raw; Texture2D<float> map;
SamplerState blocky { Filter = MIN_MAG_MIP_POINT; };
float4 ps_main(float4 at : SV_Position) : SV_Target {
    uint size; raw.GetDimensions(size);
    float4 first = float4(fmod(x, 1), n % 4, lit(-x, x + 1.75, 2).z, size);
    return at.x < 1 ? first : float4(map.SampleLevel(blocky, 0.4, 0), 1u << count, 5.5 % 2.0, 0);
}"""


def bake_uncorrected(path):
    code = uncorrected(path.read_text(), "fragment", "ps_main")
    header, spirv = unseal(Unit((code,), scan(path.read_text(), "hlsl")).to_bytes())
    early = {name: header[name] for name in ("stages", "registers", "names", "located", "functions", "untyped")}
    source = file(path)
    outer = {"source": [path.name, None, "hlsl", []], "key": Job(source, (), gather(source)).key}
    baked.path_of(source).parent.mkdir()
    baked.path_of(source).write_bytes(seal(outer, seal(early, spirv)))


def test_a_shader_baked_without_corrections_gets_those_that_it_can(device, tmp_path, no_compiler):
    path = tmp_path / "early.hlsl"
    path.write_text(EARLY)
    bake_uncorrected(path)
    values = {"x": -1.25, "n": -5, "count": 33, "raw": np.zeros(3, "u4"), "map": rg.Texture(np.float32([[3, 7]]))}
    np.testing.assert_allclose(pixels(device, path, 2, **values), [[-0.25, -1, 0.25, 12], [3, 2, 1.5, 0]], atol=1e-5)
    assert cli.main(["bake", "--check", str(tmp_path)]) == 1
    no_compiler()
    got = pixels(device, path, 2, **values).ravel()
    np.testing.assert_allclose(got[:6], [-0.25, -1, 0.25, 12, 3, 2], atol=1e-5)


@pytest.mark.parametrize("index", ["uint(at.x)", "NonUniformResourceIndex(uint(at.x))"])
def test_each_pixel_may_take_another_texture_of_an_array(device, hlsl_compiler, index):
    source = f"""Texture2D<float> maps[8]; SamplerState s;
        float4 ps_main(float4 at : SV_Position) : SV_Target {{ return maps[{index}].SampleLevel(s, 0.5, 0); }}"""
    maps = [rg.Texture(np.float32([[i]])) for i in range(8)]
    assert pixels(device, rg.Shader(source=source), 8, maps=maps)[:, 0].tolist() == list(range(8))


@needs_slang
def test_slang_spreads_a_scalar_over_arrays_and_structs(device, monkeypatch):
    monkeypatch.setenv("RENDERGRAPH_COMPILER", "slang")
    source = """namespace n { struct Pair { static const int N = 2; float a, b[N]; }; }
    float4 ps_main() : SV_Target {
        float2 a[2][3] = (float2[2][3])1; n::Pair one = (n::Pair)2, two[2] = (n::Pair[2])3; int b[2] = (int[2])4.5;
        return float4(a[1][2].y, one.b[1], two[1].b[1], b[1]);
    }"""
    assert pixels(device, rg.Shader(source=source)).tolist() == [[1, 2, 3, 4]]


@needs_slang
def test_slang_spreads_a_scalar_over_an_array_that_a_typedef_names(device, monkeypatch):
    monkeypatch.setenv("RENDERGRAPH_COMPILER", "slang")
    source = """struct Pair { float a, b; }; namespace n { typedef float2 Row[3]; }
    typedef n::Row Rows[2]; typedef Rows Same;
    float4 ps_main() : SV_Target {
        typedef Pair Pairs[2];
        n::Row row = (n::Row)1, rows[2] = (n::Row[2])2; Same same = (Same)3; Pairs pairs = (Pairs)4;
        return float4(row[2].y, rows[1][2].y, same[1][2].y, pairs[1].b);
    }"""
    assert pixels(device, rg.Shader(source=source)).tolist() == [[1, 2, 3, 4]]


@needs_slang
def test_slang_files_have_integer_mad_and_not_of_vectors(device):
    source = """int2 n; float2 x;
    float4 ps_main() : SV_Target { return float4(mad(n.x, 4, n.x), !n, (!x).x + 2 * (!x).y); }"""
    found = pixels(device, rg.Shader(source=source, language="slang"), n=(-3, 0), x=(0.5, 0))
    assert found.tolist() == [[-15, 0, 1, 2]]
