"""Specialisation constants."""

import pickle

import numpy as np
import pytest
from resources.running import computed, glsl
from spirv.support import file, program, spv_file

import rendergraph as rg
from rendergraph.graph.shader import source_of
from rendergraph.spirv import Recipe, baked
from rendergraph.spirv.programs import build
from rendergraph.spirv.units import Entry

GLSL = """
layout(constant_id = 0) const int N = 2; layout(local_size_x = 2, local_size_x_id = 0) in;
layout(constant_id = 4) const float GAIN = 1.5; layout(constant_id = 5) const bool FLIP = false;
layout(constant_id = 9) const uint SPARE = 1;
buffer Result { float result[]; }; shared float seen[2 * N + 1];
void main() {
    uint i = gl_LocalInvocationID.x; seen[2 * i] = i * GAIN; barrier();
    result[gl_GlobalInvocationID.x] = seen[2 * (FLIP ? N - 1 - i : i)];
}"""
HLSL = """
[[vk::constant_id(0)]] const int N = 2;
[[vk::constant_id(4)]] const float GAIN = 1.5; [[vk::constant_id(5)]] const bool FLIP = false;
[[vk::constant_id(9)]] const uint SPARE = 1;
RWStructuredBuffer<float> result; groupshared float seen[2 * N + 1];
[numthreads(N, 1, 1)] void cs_main(uint i : SV_GroupIndex, uint3 id : SV_DispatchThreadID) {
    seen[2 * i] = i * GAIN; GroupMemoryBarrierWithGroupSync();
    result[id.x] = seen[2 * (FLIP ? N - 1 - i : i)];
}"""


def test_constants_set_values_and_size_arrays_and_groups(device, either):
    start = np.zeros(10, np.float32)
    assert computed(device, either(GLSL, HLSL), start, 10).tolist() == [0, 1.5] * 5
    shader = either(GLSL, HLSL, constants={"N": np.int64(5), 4: -2, "FLIP": True, "SPARE": 7})
    assert computed(device, pickle.loads(pickle.dumps(shader)), start, 10).tolist() == [-8, -6, -4, -2, 0] * 2
    built = program(compute=source_of(shader))
    assert (built.group_size, built.shared_bytes, len(built.resources)) == ((5, 1, 1), 44, 1)


def test_each_zero_keeps_its_sign(device):
    source = "layout(constant_id = 0) const float K = 1; buffer B { uint result[]; };"
    source += "void main() { result[0] = floatBitsToUint(K); }"
    bits = [computed(device, glsl(source, constants={"K": zero}), np.ones(1, "u4"), 1).item() for zero in (-0.0, 0.0)]
    assert bits == [1 << 31, 0]


def test_a_block_is_laid_out_for_the_length_that_is_given(device):
    shader = glsl(
        """layout(constant_id = 1) const int N = 1; layout(local_size_x = 1) in;
        uniform Kernel { vec4 taps[N]; float after; }; buffer Result { vec4 result; };
        void main() { for (int i = 0; i < N; i++) result += taps[i] * after; }""",
        constants={"N": 6},
    )
    taps = np.arange(24, dtype=np.float32).reshape(6, 4)
    assert computed(device, shader, np.zeros(4, np.float32), taps=taps, after=2).tolist() == (2 * taps.sum(0)).tolist()


@pytest.mark.parametrize(("a", "b"), [(7, 2), (-7, 3), (2**31 - 1, 5)])
def test_arithmetic_on_constants_is_that_of_the_device(device, a, b):
    terms = ["A + B", "A - B", "A * B", "A / B", "-A", "~A", "A >> B", "A << B", "A & B", "A | B", "A ^ B"]
    terms += ["int(uint(A) / uint(B))", "int(uint(A) % uint(B))", "int(uint(A) >> B)", "A < B ? A : B"]
    terms += ["int(uint(A) > uint(B))", "int(!(A != B))", "(ivec2(A, B).yx * ivec2(B, 2)).y"]
    lines = "".join(f"result[{i}] = ivec2({t}, {t.replace('A', 'a').replace('B', 'b')});" for i, t in enumerate(terms))
    shader = glsl(
        f"""layout(constant_id = 0) const int A = 1; layout(constant_id = 1) const int B = 1;
        layout(local_size_x = 1) in; uniform U {{ int a, b; }}; buffer Result {{ ivec2 result[]; }};
        void main() {{ {lines} }}""",
        constants={0: a, 1: b},
    )
    folded, run = computed(device, shader, np.zeros((len(terms), 2), np.int32), a=a, b=b).T
    assert folded.tolist() == run.tolist() and folded[3] == int(a / b)


@pytest.mark.parametrize(
    ("constants", "message"),
    [
        ({"GAINS": 1}, 'no specialisation constant "GAINS".*"GAIN"'),
        ({3: 1}, r"has the id 3. Its ids are \[0, 4, 5, 9\]"),
        ({"N": 1.5}, "int32, which cannot hold 1.5"),
        ({"N": 2**31}, "int32, which cannot hold"),
        ({"GAIN": 1e39}, "float32, which cannot hold"),
        ({"FLIP": 2}, "bool, which cannot hold 2"),
        ({"N": 2**30}, "an array has -2147483647 elements"),
        ({"N": 0}, "no workgroup size"),
        ({"N": 2, 0: 3}, "different values"),
    ],
)
def test_a_constant_that_does_not_fit_names_the_pass(constants, message):
    graph = rg.Graph()
    graph.compute_pass("sum", glsl(GLSL, constants=constants), threads=1)
    with pytest.raises(rg.ShaderError, match=f'pass "sum".*test_constants.py.*{message}'):
        rg.plan(graph, (1, 1))


@pytest.mark.parametrize("constants", [[1], {"N": "1"}, {"N": [1, 2]}, {-1: 1}, {1.5: 1}, {"N": float("nan")}])
def test_constants_are_numbers_by_name_or_id(constants):
    with pytest.raises(rg.Error, match="Shader: constants"):
        glsl(GLSL, constants=constants)


def test_one_baked_file_and_one_spirv_file_serve_all_values(tmp_path, monkeypatch):
    spirv = spv_file(tmp_path, "a.comp", "#version 450\n" + GLSL, "-fauto-bind-uniforms", "--target-env=vulkan1.3")
    baked.bake(file(tmp_path / "a.comp"), [Entry("compute", "main")])
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setenv("RENDERGRAPH_CACHE", str(tmp_path / "empty"))
    shaders = [rg.Shader(path, constants={0: n}) for path in (spirv, tmp_path / "a.comp") for n in (3, 8)]
    assert [each.group_size[0] for each in build([Recipe(compute=source_of(s)) for s in shaders])] == [3, 8, 3, 8]
