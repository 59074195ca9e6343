"""Long dispatches, 64-bit numbers, and results that do not fit the array that they are read into."""

import numpy as np
import pytest
from programs import glsl, hlsl

import rendergraph as rg

INT64 = "#extension GL_EXT_shader_explicit_arithmetic_types_int64 : require\n"


def run(device, shader, data, threads, **values):
    graph = rg.Graph()
    graph.buffer("v", data)
    graph.compute_pass("p", shader, threads=threads, bind=values)
    with rg.Renderer(graph, (1, 1), device=device) as renderer:
        return renderer.render("v")["v"]


def each(type_, statement):
    head = f"{INT64 * ('64' in type_)}layout(local_size_x = 1) in; buffer v {{ {type_} x[]; }};"
    return glsl(head + f"void main() {{ uint i = gl_GlobalInvocationID.x; {statement}; }}")


@pytest.mark.parametrize("axis", range(3))
def test_a_dispatch_past_the_limit_of_an_axis_sees_itself_as_one(device, axis):
    groups, name = 65_535 + 7, "xyz"[axis]
    shader = glsl(f"""layout(local_size_{name} = 2) in; buffer v {{ uvec4 seen[]; }};
        uint group() {{ return gl_WorkGroupID.{name}; }}
        void main() {{
            uint i = gl_GlobalInvocationID.{name};
            seen[i] += uvec4(i, group(), gl_NumWorkGroups.{name}, 1);
        }}""")
    threads = tuple(2 * groups if each == axis else 1 for each in range(3))
    i = np.arange(2 * groups)
    expected = np.column_stack([i, i // 2, i * 0 + groups, i * 0 + 1])
    np.testing.assert_array_equal(run(device, shader, np.zeros((2 * groups, 4), "u4"), threads), expected)


def test_a_dispatch_is_split_along_several_axes_at_once(device):
    limits = device._gpu.limits
    real = list(limits.maxComputeWorkGroupCount)
    shader = hlsl("""RWStructuredBuffer<int3> v; int offset;
        [numthreads(2, 1, 1)] void cs_main(int3 i : SV_DispatchThreadID) {
            v[(i.z * 5 + i.y) * 14 + i.x] += i + offset;
        }""")
    try:
        limits.maxComputeWorkGroupCount = [3, 2, 2]
        got = run(device, shader, np.zeros((3, 5, 14, 3), "i4"), (14, 5, 3), offset=1)
    finally:
        limits.maxComputeWorkGroupCount = real
    np.testing.assert_array_equal(got, np.stack(np.mgrid[:3, :5, :14][::-1], axis=-1) + 1)


WIDE = [
    ("int64_t", np.int64([2**62 + 1, -(2**40)])),
    ("uint64_t", np.uint64([2**64 - 3, 5])),
    ("double", np.float64([1 + 2**-50, 1e300])),
    ("double", np.array([1 + 2**-50, 1e300], ">f8")),
]


@pytest.mark.parametrize(("type_", "data"), WIDE)
def test_64_bits_are_kept_where_the_shader_declares_them(device, type_, data):
    if ("float64" if type_ == "double" else "int64") not in device.features:
        pytest.skip("the device lacks the type")
    got = run(device, each(type_, "x[i] += 1"), data, 2)
    assert got.dtype == data.dtype and got.tolist() == (data + 1).tolist()


def test_64_bits_are_kept_in_structs_values_and_writes(device):
    if not {"float64", "int64"} <= device.features:
        pytest.skip("the device lacks the types")
    shader = glsl(f"""{INT64}layout(local_size_x = 1) in; struct Pair {{ double a, b; }};
        buffer pairs {{ Pair p[]; }}; buffer v {{ int64_t x[]; }}; readonly buffer steps {{ int64_t s[]; }};
        uniform Values {{ int64_t big; double tiny; }};
        void main() {{ x[0] += s[0] + big; p[1].b += tiny; }}""")
    graph = rg.Graph()
    graph.buffer("v", np.int64([0]))
    graph.buffer("pairs", np.float64([[0, 1e300], [2, 1]]))
    graph.compute_pass("p", shader, threads=1, bind={"steps": np.int64([2**50]), "big": 2**60 + 1, "tiny": 2**-50})
    with rg.Renderer(graph, (1, 1), device=device) as renderer:
        renderer.write("v", np.int64([2**40]))
        frame = renderer.render(["v", "pairs"])
        assert frame["v"].tolist() == [2**60 + 2**50 + 2**40 + 1]
        assert frame["pairs"].tolist() == [[0, 1e300], [2, 1 + 2**-50]]


@pytest.mark.parametrize(
    ("type_", "dtype", "value", "back"),
    [
        ("float", "i8", 3.0, 3),
        ("float", "i8", 0.5, None),
        ("float", "i4", 3e9, None),
        ("float", "i4", np.nan, None),
        ("float", "f8", 0.5, 0.5),
        ("float", "f2", 0.1, np.float16(0.1)),
        ("float", "f2", 1e6, None),
        ("float", "u1", 0.2, 51),
        ("float", "u1", 1.5, None),
        ("int", "u4", -1, None),
        ("int", "i2", -32768, -32768),
        ("int", "i2", 32768, None),
        ("uint", "i4", 0x80000000, None),
        ("uint", "f4", 16777217, None),
        ("uint", "?", 1, True),
        ("uint", "?", 2, None),
    ],
)
def test_a_result_reads_back_right_or_is_refused(device, type_, dtype, value, back):
    graph = rg.Graph()
    graph.buffer("v", np.zeros(1, dtype))
    head = f"layout(local_size_x = 1) in; buffer v {{ {type_} x[]; }}; uniform Values {{ {type_} put; }};"
    graph.compute_pass("p", glsl(head + "void main() { x[0] = put; }"), threads=1)
    graph["put"] = value
    with rg.Renderer(graph, (1, 1), device=device) as renderer:
        frame = renderer.render("v")
        if back is None:
            for read in (frame.tensor, frame.__getitem__):
                with pytest.raises(
                    rg.BindingError, match=r'buffer "v" \(test_numeric_compute.py:\d+\): .* cannot hold'
                ):
                    read("v")
            graph["put"], back = 0, 0
            frame = renderer.render("v")
        assert frame["v"].dtype == dtype and frame["v"].tolist() == [back]
