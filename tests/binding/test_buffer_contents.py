"""What a shader finds in a buffer, whichever way the array came to it."""

import numpy as np
import pytest
from programs import glsl, hlsl
from spirv.support import needs_slang

import rendergraph as rg

WAYS = ("bound", "on a draw", "declared", "written")
COMPILERS = ("glslc", pytest.param("slang", marks=needs_slang))
COVER = hlsl(
    "float4 vs_main(uint v : SV_VertexID) : SV_Position { return float4(uint2(v / 2, v % 2) * 4.0 - 1, 0, 1); }"
)
AT = "float4 ps_main(float4 at : SV_Position) : SV_Target { uint i = at.x;"


def seen(device, shader, array, way, width):
    """One row of pixels from a shader that reads `data`."""
    graph = rg.Graph()
    graph.image("screen", "rgba32f")
    if way == "on a draw":
        pipeline = rg.Pipeline(vertex=COVER, fragment=shader)
        graph.render_pass("show", color="screen").draw(pipeline, count=3, bind={"data": array})
    else:
        graph.fullscreen_pass("show", shader, color="screen", bind={"data": array} if way == "bound" else None)
    if way in ("declared", "written"):
        graph.buffer("data", array if way == "declared" else np.zeros_like(array))
    with rg.Renderer(graph, (width, 1), device=device) as renderer:
        if way == "written":
            renderer.write("data", array)
        frame = renderer.render(["screen", "data"] if way in ("declared", "written") else "screen")
    if way in ("declared", "written"):
        assert frame["data"].dtype == array.dtype and np.array_equal(frame["data"], array)
    return frame["screen"][0]


@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize("shape", [(24,), (6, 4), (2, 3, 4), (6, 3), (2, 3, 3)])
def test_a_flat_array_or_a_grid_is_a_list_of_vectors(device, way, shape):
    array = np.arange(np.prod(shape), dtype=np.float32).reshape(shape)
    expected = np.ones((6, 4))
    expected[:, : array.size // 6] = array.reshape(6, -1)
    shader = hlsl("StructuredBuffer<float4> data;" + AT + "return data[i]; }")
    assert np.array_equal(seen(device, shader, array, way, 6), expected)


@pytest.mark.parametrize("compiler", COMPILERS)
@pytest.mark.parametrize("way", WAYS)
def test_a_byte_address_buffer_holds_the_bytes_of_its_array(device, monkeypatch, way, compiler):
    monkeypatch.setenv("RENDERGRAPH_COMPILER", compiler)
    shader = hlsl(
        "ByteAddressBuffer other, data : register(t1);"
        + AT
        + "uint word = data.Load(4 * i), size; data.GetDimensions(size);"
        "return float4(word & 0xffff, word >> 16, size, 0); }"
    )
    for array, stored in [
        (np.float32([1, 2]), np.float32([1, 2])),
        (np.float64([[0.5, -2]]), np.float32([0.5, -2])),
        (np.int64([-1, 7]), np.int32([-1, 7])),
        (np.uint8([1, 2, 3, 4, 5]), np.uint8([1, 2, 3, 4, 5, 0, 0, 0])),
    ]:
        row = seen(device, shader, array, way, 2)
        assert row[:, :2].astype("u2").tobytes() == stored.tobytes()
        assert (row[:, 2] == stored.nbytes).all()


LIGHTS = np.array([((1, 2, 3), 4), ((5, 6, 7), 8)], [("color", "f4", 3), ("reach", "f4")])
LIGHT = "struct Light { float3 color; float pad; float3 unread; float reach; };"


@pytest.mark.parametrize("compiler", COMPILERS)
@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize("declared", ["StructuredBuffer<Light> data;", "cbuffer B { Light data[2]; };"])
def test_members_of_a_struct_that_the_shader_never_reads_need_no_value(device, monkeypatch, declared, way, compiler):
    monkeypatch.setenv("RENDERGRAPH_COMPILER", compiler)
    shader = hlsl(LIGHT + declared + AT + "Light light = data[i]; return float4(light.color, light.reach); }")
    assert seen(device, shader, LIGHTS, way, 2).tolist() == [[1, 2, 3, 4], [5, 6, 7, 8]]


@pytest.mark.parametrize("way", ["bound", "declared"])
@pytest.mark.parametrize("read", ["color = data[i].unread.xyzz;", "Light light = data[i]; color = light.unread.xyzz;"])
def test_a_member_of_a_struct_that_the_shader_reads_must_have_a_value(device, read, way):
    shader = glsl(
        LIGHT.replace("float3", "vec3") + "readonly buffer B { Light data[]; }; out vec4 color;"
        "void main() { int i = int(gl_FragCoord.x);" + read + "color.a += data[i].reach; }"
    )
    with pytest.raises(rg.BindingError, match=r"data\.(unread|pad)"):
        seen(device, shader, LIGHTS, way, 2)


def test_a_field_of_no_elements_takes_no_room(device):
    graph, records = rg.Graph(), np.array([((), 1), ((), 2)], [("none", "f8", (0,)), ("some", "f8")])
    graph.buffer("data", records)
    with rg.Renderer(graph, (1, 1), device=device) as renderer:
        assert renderer.render("data")["data"]["some"].tolist() == [1, 2]


@pytest.mark.parametrize("dtype", ["f4", "f2", "i8"])
def test_a_buffer_rests_untouched_while_no_pass_uses_it(device, dtype):
    step = glsl("""buffer B { vec3 data[]; }; buffer C { float seen; }; layout(local_size_x = 1) in;
        void main() { data[0] += 1.0 / 4096 + 1; data[7] += 2; seen = data[0].x + data[7].x; }""")
    graph = rg.Graph()
    graph.render_pass("clear", color="screen")
    graph.buffer("data", np.zeros((1, 3), dtype), nbytes=8 * 16)
    graph.buffer("seen", np.zeros(1, "f4"))
    with rg.Renderer(graph, (1, 1), device=device) as renderer:
        for turn in 1, 2:
            added = graph.compute_pass("step", step, threads=1, bind={"B": "data", "C": "seen"})
            assert renderer.render("seen")["seen"].item() == turn * (3 + 1 / 4096)
            added.remove()
            renderer.render()
