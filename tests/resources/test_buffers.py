"""Texel buffers, arrays of blocks, float atomics and buffer references."""

import numpy as np
import pytest
from resources.running import computed, glsl, rendered
from spirv.support import needs_slang

import rendergraph as rg

FOUR = "layout(local_size_x = 4) in; buffer Result { vec4 result[]; }; uint i = gl_LocalInvocationID.x;"
EMPTY = np.zeros((4, 4), np.float32)
FETCH = FOUR + "uniform samplerBuffer t; void main() { result[i] = texelFetch(t, int(i)); }"


def needs(device, feature):
    if feature not in device.features:
        pytest.skip(f"the device lacks {feature}")


@pytest.mark.parametrize("in_graph", [False, True])
def test_texel_buffers_are_read_measured_and_written(device, either, in_graph):
    shader = either(
        """layout(local_size_x = 3) in; uniform samplerBuffer pairs; layout(rgba32f) uniform imageBuffer result;
        layout(r32ui) uniform uimageBuffer total;
        vec2 get(samplerBuffer from, int i) { return texelFetch(from, i).yx; }
        void main() {
            int i = int(gl_LocalInvocationID.x); imageAtomicAdd(total, 1, i);
            imageStore(result, i, imageLoad(result, i) + vec4(get(pairs, i), textureSize(pairs), imageSize(result)));
        }""",
        """Buffer<float2> pairs; RWBuffer<float4> result; RWBuffer<uint> total;
        [numthreads(3, 1, 1)] void cs_main(uint i : SV_GroupIndex) {
            uint n, m; pairs.GetDimensions(n); result.GetDimensions(m); InterlockedAdd(total[1], i);
            result[i] = result[i] + float4(pairs.Load(i).yx, n, m);
        }""",
    )
    graph, pairs = rg.Graph(), np.arange(10.0).reshape(5, 2)
    graph.buffer("total", [10, 20])
    result = computed(device, shader, np.ones((3, 4)), 3, graph, pairs=graph.buffer("p", pairs) if in_graph else pairs)
    assert result.tolist() == [[y + 1, x + 1, 6, 4] for x, y in pairs[:3]]
    assert rendered(device, graph, "total").tolist() == [10, 23]


@pytest.mark.parametrize("in_graph", [False, True])
@pytest.mark.parametrize(("dtype", "shape"), [("f4", (4,)), ("f2", (4, 2)), ("f8", (4, 4)), ("u1", (2, 2, 4))])
def test_a_row_is_a_texel_where_the_shader_names_no_format(device, dtype, shape, in_graph):
    graph, data = rg.Graph(), np.arange(np.prod(shape)).reshape(shape).astype(dtype)
    expected, rows = np.tile([0.0, 0, 0, 1], (4, 1)), data.reshape(4, -1)
    expected[:, : rows.shape[1]] = rows / (255 if dtype == "u1" else 1)
    result = computed(device, glsl(FETCH), EMPTY, 4, graph, t=graph.buffer("b", data) if in_graph else data)
    np.testing.assert_allclose(result, expected, 1e-6)


def test_a_declared_format_decides_what_the_buffer_holds(device):
    halve = glsl("""layout(local_size_x = 1) in; layout(rgba8) uniform imageBuffer result;
        void main() { imageStore(result, 0, imageLoad(result, 1) / 2); }""")
    assert computed(device, halve, np.uint8([[0] * 4, [200] * 4])).tolist() == [[100] * 4, [200] * 4]
    with pytest.raises(rg.BindingError, match="stores fractions as integers"):
        computed(device, halve, np.ones((2, 4)))


def test_a_texel_buffer_follows_its_writer(device):
    graph = rg.Graph()
    graph.buffer("t", nbytes=32)
    fill = "layout(local_size_x = 4) in; buffer T { vec2 t[]; }; void main() { t[gl_LocalInvocationID.x].y = 7; }"
    graph.compute_pass("fill", glsl(fill), threads=4)
    assert computed(device, glsl(FETCH), EMPTY, 4, graph).tolist() == [[0, 7, 0, 1]] * 4


@pytest.mark.parametrize("data", [np.zeros((4, 5)), np.zeros((4, 2), int), np.zeros((4, 3))])
def test_rows_that_are_no_texels_are_refused(device, data):
    graph = rg.Graph()
    with pytest.raises(rg.BindingError, match=r'pass "run".*"t" has float texels, and buffer "b".*holds rows of'):
        computed(device, glsl(FETCH), EMPTY, 4, graph, t=graph.buffer("b", data))


LIGHTS = [{"tint": (n, 2 * n, 3 * n, 0), "gain": n + 1} for n in range(3)]
BLOCKS = (
    FOUR
    + """uniform Light { vec4 tint; float gain; } lights[3]; buffer Part { float values[]; } parts[2];
    void main() {
        for (int n = 0; n < 3; n++) result[i] += lights[n].tint * lights[n].gain;
        result[i].w = parts[0].values[i] + parts[1].values.length();
    }""",
    """struct Light { float4 tint; float gain; }; ConstantBuffer<Light> lights[3]; StructuredBuffer<float> parts[2];
    RWStructuredBuffer<float4> result;
    [numthreads(4, 1, 1)] void cs_main(uint i : SV_GroupIndex) {
        for (int n = 0; n < 3; n++) result[i] += lights[n].tint * lights[n].gain;
        uint length, stride; parts[1].GetDimensions(length, stride); result[i].w = parts[0][i] + length;
    }""",
)


@pytest.mark.parametrize("language", ["glsl", pytest.param("slang", marks=needs_slang)])
@pytest.mark.parametrize(
    "bind",
    [
        {"lights": LIGHTS, "parts": ["a", "b"]},
        {"lights.tint": [each["tint"] for each in LIGHTS], "gain": [1, 2, 3], "parts": [[*range(7)], [0] * 7]},
        {"lights": LIGHTS[0], "lights[1]": LIGHTS[1], "lights[2]": "c", "parts[0]": "a", "parts[1]": [0] * 7},
    ],
)
def test_an_array_of_blocks_takes_a_list_or_each_block(device, bind, language):
    shader = glsl(BLOCKS[0]) if language == "glsl" else rg.Shader(source=BLOCKS[1], language=language)
    graph = rg.Graph()
    graph.buffer("a", np.arange(4))
    graph.buffer("b", np.zeros(7))
    graph.buffer("c", np.array(((2, 4, 6, 0), 3), [("tint", "f4", 4), ("gain", "f4")]))
    assert computed(device, shader, EMPTY, 4, graph, **bind).tolist() == [[8, 16, 24, 7 + i] for i in range(4)]


def test_glslc_takes_arrays_of_constant_buffers_and_names_slang_for_the_rest(device, monkeypatch):
    monkeypatch.setenv("RENDERGRAPH_COMPILER", "glslc")
    with pytest.raises(rg.ShaderError, match=r'glslc cannot index "parts".*Slang can'):
        computed(device, rg.Shader(source=BLOCKS[1]), EMPTY)
    shader = rg.Shader(source=BLOCKS[1].partition("uint length")[0] + "}")
    assert computed(device, shader, EMPTY, 4, lights=LIGHTS).tolist() == [[8, 16, 24, 0]] * 4


def test_each_thread_may_pick_its_own_block(device):
    shader = glsl(
        FOUR
        + """uniform A { float a; } as[3]; buffer B { float b; } bs[3];
        void main() { result[i].xy = vec2(as[i].a, bs[i].b); }"""
    )
    result = computed(device, shader, EMPTY, 4, a=[1, 2, 3], b=[4, 5, 6])
    assert result[:, :2].tolist() == [[1, 4], [2, 5], [3, 6], [1, 4]]


@pytest.mark.parametrize("length", [1, 3])
def test_an_array_of_blocks_with_no_length_takes_that_of_its_list(device, like_hlsl, length):
    shader = like_hlsl(
        """struct S { float4 v; }; ConstantBuffer<S> x[]; RWStructuredBuffer<float4> result;
        Texture2D t; SamplerState s;
        [numthreads(1, 1, 1)] void cs_main(uint i : SV_GroupID) { result[i] = x[i].v + t.SampleLevel(s, 0, 0); }"""
    )
    blocks, ten = [{"v": [n] * 4} for n in range(1, length + 1)], rg.Texture(np.full((1, 1, 4), 10, "f4"))
    assert computed(device, shader, EMPTY, 4, x=blocks, t=ten)[:, 0].tolist() == [
        10 + (n if n <= length else 1) for n in (1, 2, 3, 4)
    ]


def test_an_array_of_buffers_with_no_length_takes_graph_buffers(device):
    shader = glsl(
        """#extension GL_EXT_nonuniform_qualifier : require
        layout(local_size_x = 1) in; readonly buffer Part { float at[]; } parts[]; buffer Result { vec4 result[]; };
        void main() { uint i = gl_WorkGroupID.x; result[i].xy = vec2(parts[i].at[0], parts[i].at.length()); }"""
    )
    graph = rg.Graph()
    parts = [graph.buffer("a", [5.0]), graph.buffer("b", [7.0, 8.0])]
    assert computed(device, shader, EMPTY, 2, graph, parts=parts)[:2, :2].tolist() == [[5, 1], [7, 2]]


def test_each_draw_may_bind_its_own_array_of_blocks(device):
    vertex = glsl("""uniform Corner { float x; } at[2];
        void main() { gl_Position = vec4(at[1].x - at[0].x, 0, 0, 1); }""")
    fragment = glsl("uniform Corner { float x; } at[2]; out vec4 c; void main() { c = vec4(at[0].x); }")
    graph, pipeline = rg.Graph(), rg.Pipeline(vertex=vertex, fragment=fragment, topology="points")
    draws = graph.render_pass("p", color=graph.image("screen", "r32f"))
    for at in (3, 3.5), (7, 6.5):
        draws.draw(pipeline, count=1, bind={"at": at})
    assert rendered(device, graph, "screen", size=(2, 1)).tolist() == [[7, 3]]


@pytest.mark.parametrize(
    ("bind", "message"),
    [
        ({"lights": LIGHTS[:2], "parts": [[0], [0]]}, "an entry for each of 3 blocks"),
        ({"lights": LIGHTS, "parts": ["result"]}, '"parts" has 2 elements, not 1'),
        ({"lights": LIGHTS, "parts[0]": [0]}, r'"parts\[1\]", which nothing binds'),
    ],
)
def test_an_array_of_blocks_needs_all_of_them(device, bind, message):
    with pytest.raises(rg.BindingError, match=message):
        computed(device, glsl(BLOCKS[0]), EMPTY, 4, **bind)


def test_floats_are_added_atomically(device, either):
    needs(device, "float_atomics")
    shader = either(
        """#extension GL_EXT_shader_atomic_float : require
        layout(local_size_x = 16) in; buffer Result { float result[]; }; buffer W { float weights[]; };
        shared float sum;
        layout(r32f) uniform image2D total;
        void main() {
            uint i = gl_GlobalInvocationID.x; sum = 0; barrier();
            atomicAdd(result[i % 3], weights[i]); atomicAdd(sum, weights[i]); barrier();
            if (i % 16 == 0) imageAtomicAdd(total, ivec2(0), sum);
        }""",
        """RWStructuredBuffer<float> result; StructuredBuffer<float> weights; groupshared float sum;
        #ifdef __SLANG__
        [format("r32f")]
        #endif
        RWTexture2D<float> total;
        [numthreads(16, 1, 1)] void cs_main(uint3 id : SV_DispatchThreadID) {
            uint i = id.x; sum = 0; GroupMemoryBarrierWithGroupSync();
            InterlockedAdd(result[i % 3], weights[i]); InterlockedAdd(sum, weights[i]);
            GroupMemoryBarrierWithGroupSync();
            if (i % 16 == 0) InterlockedAdd(total[int2(0, 0)], sum);
        }""",
    )
    graph, weights = rg.Graph(), np.random.default_rng(0).normal(size=96)
    graph.image("total", "r32f", size=(1, 1))
    try:
        result = computed(device, shader, np.zeros(3), 96, graph, weights=weights)
    except rg.ShaderError as error:
        assert "An older glslc has InterlockedAdd only for integers" in str(error)
        pytest.skip("this glslc has no float atomics in HLSL")
    np.testing.assert_allclose(result, weights.reshape(-1, 3).sum(0), atol=1e-4)
    np.testing.assert_allclose(rendered(device, graph, "total"), weights.sum(), atol=1e-4)


REFERENCES = """#extension GL_EXT_buffer_reference : require
layout(local_size_x = 4) in;
layout(buffer_reference) readonly buffer Points { mat2 turn; vec3 at[]; };
layout(buffer_reference) buffer Sums { float sum[]; };
layout(push_constant) uniform Push { Points from; float gain; Sums to; Sums unused; } push;
float add(Points points, uint i) { return dot(points.at[i], vec3(1)) + (points.turn * vec2(0, 1)).x; }
void main() { uint i = gl_LocalInvocationID.x; push.to.sum[i] = push.gain * add(push.from, i); }"""


def test_references_are_bound_by_name_and_order_the_passes(device):
    needs(device, "buffer_references")
    graph, at = rg.Graph(), np.arange(12).reshape(4, 3)
    graph.buffer("points", np.array(([[1, 2], [3, 4]], at), [("turn", "f4", (2, 2)), ("at", "f4", (4, 3))]))
    graph["gain"] = 2
    for name, points in ("a", "points"), ("b", {"turn": np.eye(2), "at": -at}):
        graph.compute_pass(name, glsl(REFERENCES), threads=4, bind={"push.from": points, "to": name})
        graph.buffer(name, nbytes=16)
    add = FOUR + "buffer A { float a[]; }; buffer B { float b[]; }; void main() { result[i].xy = vec2(a[i], b[i]); }"
    result = computed(device, glsl(add), EMPTY, 4, graph)
    assert result[:, :2].tolist() == [[2 * (n + 2), -2 * n] for n in at.sum(1)]
    graph.passes["a"]["to"] = np.zeros(4)
    with pytest.raises(rg.BindingError, match='writes "to", so it needs a graph buffer'):
        rg.plan(graph, (1, 1))


def test_a_reference_may_lead_to_others_within_a_frame(device):
    needs(device, "buffer_references")
    shader = glsl("""#extension GL_EXT_buffer_reference2 : require
        layout(local_size_x = 1) in; layout(buffer_reference) buffer Node;
        layout(buffer_reference) buffer Node { Node next; int value; };
        struct Both { int start; Node nodes; }; uniform U { Both both; }; buffer Result { int result; };
        void main() {
            Both copy = both; Node first = copy.nodes;
            first.next = first + 2; first[2].value = copy.start; result = first.next.value + 1;
        }""")
    graph = rg.Graph()
    graph.buffer("both.nodes", nbytes=64)
    assert computed(device, shader, [0], graph=graph, **{"both.start": 41}).tolist() == [42]


@needs_slang
def test_slangs_pointers_are_references(device):
    needs(device, "buffer_references")
    text = """struct Item { float3 at; int id; }; struct Push { Item* items; float2* result; float gain; };
        [[vk::push_constant]] ConstantBuffer<Push> push;
        [numthreads(2, 1, 1)] void cs_main(uint i : SV_GroupIndex) {
            push.result[i] = push.gain * float2(push.items[i].at.z, push.items[i].id); }"""
    items = np.array([((1, 2, 3), 4), ((5, 6, 7), 8)], [("at", "f4", 3), ("id", "i4")])
    result = computed(device, rg.Shader(source=text, language="slang"), np.zeros((2, 2)), 2, items=items, gain=10)
    assert result.tolist() == [[30, 40], [70, 80]]
