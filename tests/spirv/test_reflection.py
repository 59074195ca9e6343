import re

import numpy as np
import pytest
from spirv.support import by_name, disassemble, fullscreen, glsl, hlsl, leaves, needs_slang, program, reflect

MEMBERS = """
    float five[5]; float after_array; VEC3 three[3]; VEC3 direction; float after_vec3; MAT2 m2; MAT3 m3;
    float after_matrix; MAT23 wide; bool flag; Light lights[2]; MAT4 bones[2]; int last;
"""
LIGHT = "struct Light { VEC3 colour; uint kinds[2]; MAT3 frame; float reach; };"
GLSL_BLOCKS = f"""
#define VEC3 vec3
#define MAT2 mat2
#define MAT3 mat3
#define MAT4 mat4
#define MAT23 mat3x2
{LIGHT}
uniform U {{ {MEMBERS} }} u;
layout(std430) buffer S {{ {MEMBERS} Light tail[]; }} s;
layout(push_constant) uniform P {{ {MEMBERS} }} p;
void main() {{ s.tail[0].reach = u.five[1] + p.after_vec3; }}
"""
HLSL_TYPES = {"VEC3": "float3", "MAT2": "float2x2", "MAT3": "float3x3", "MAT4": "float4x4", "MAT23": "float2x3"}
HLSL_BLOCKS = f"""
{LIGHT}
struct Everything {{ {MEMBERS} }};
cbuffer U {{ {MEMBERS} }};
struct Sun {{ VEC3 colour; uint kinds[2]; MAT3 frame; float reach; }};
ConstantBuffer<Sun> sun;
RWStructuredBuffer<Everything> s;
[numthreads(4, 2, 1)] void cs_main() {{ s[0].last = five[1] + sun.reach; }}
"""


def flatten(types, type_name, path=(), base=0, shape=(), strides=()):
    """SPIRV-Cross's view of a block: the offset and the array axes of each leaf, and its description."""
    for member in types[type_name]["members"]:
        axes = (*shape, *member.get("array", ())), (*strides, *([member["array_stride"]] if "array" in member else ()))
        here = (*path, member["name"].replace("@data", "")), base + member["offset"]
        if member["type"] in types:
            yield from flatten(types, member["type"], *here, *axes)
        else:
            yield *here, *axes, member


@pytest.mark.parametrize("source", [glsl(GLSL_BLOCKS), hlsl(HLSL_BLOCKS, **HLSL_TYPES)], ids=["glsl", "hlsl"])
def test_blocks_agree_with_spirv_cross(source):
    built = program(compute=source)
    theirs = reflect(built.stages[0])
    assert "push_constants" not in theirs
    blocks = {b["binding"]: (kind, b) for kind, key in [("uniform", "ubos"), ("storage", "ssbos")] for b in theirs[key]}
    assert sorted(blocks) == [resource.binding for resource in built.resources] == [0, 1, 2]
    for resource in built.resources:
        kind, block = blocks[resource.binding]
        assert (kind, block["set"]) == (resource.kind, 0)
        assert 0 <= resource.block.size - block["block_size"] < 16
        expected = flatten(theirs["types"], block["type"])
        for leaf, (path, offset, shape, strides, member) in zip(resource.block.leaves, expected, strict=True):
            axes = sum(leaf.arrays)
            assert (leaf.path, leaf.offset, leaf.shape[:axes], leaf.strides[:axes]) == (path, offset, shape, strides)
            assert leaf.rank == (2 if "mat" in member["type"] else 1 if "vec" in member["type"] else 0)
            assert leaf.dtype == {"int": "int32", "uint": "uint32"}.get(member["type"], "float32")
            if leaf.rank == 2:
                rows_are_apart = member.get("row_major", False) == (source.language == "glsl")
                assert leaf.strides[-2:] == (member["matrix_stride"], 4)[:: 1 if rows_are_apart else -1]
                assert leaf.shape[-2:] == (2, 3) if path[-1] == "wide" else rows_are_apart


def test_members_never_share_bytes(hlsl_compiler):
    built = program(compute=hlsl(HLSL_BLOCKS, **HLSL_TYPES))
    assert built.group_size == (4, 2, 1)
    assert by_name(built)["U"].used == {("five",)}
    assert by_name(built)["sun"].used == {("reach",)}
    assert list(leaves(by_name(built)["sun"])) == ["colour", "kinds", "frame", "reach"]
    assert leaves(by_name(built)["U"])["lights.kinds"].arrays == (1, 1)
    for resource in built.resources:
        claims = np.zeros((resource.block.size + resource.block.stride) // 4, np.int32)
        for leaf in resource.block.leaves:
            np.ndarray([n or 1 for n in leaf.shape], np.int32, claims, leaf.offset, leaf.strides)[...] += 1
        assert claims.max() == 1


@needs_slang
def test_slang_takes_one_struct_as_both_a_block_and_a_member(monkeypatch):
    monkeypatch.setenv("RENDERGRAPH_COMPILER", "slang")
    sun = by_name(program(compute=hlsl(HLSL_BLOCKS.replace("<Sun>", "<Light>"), **HLSL_TYPES)))["sun"]
    assert (list(leaves(sun)), sun.used) == (["colour", "kinds", "frame", "reach"], {("reach",)})


def test_structured_buffers_are_packed_as_numpy_packs(hlsl_compiler):
    built = program(
        compute=hlsl("""
        struct Body { float3 position; float3 velocity; float2x3 turn; uint kinds[3]; };
        RWStructuredBuffer<Body> bodies; StructuredBuffer<float3> forces;
        [numthreads(1, 1, 1)] void cs_main() { bodies[0].velocity = forces[0]; }""")
    )
    body = np.zeros(2, [("position", "f4", 3), ("velocity", "f4", 3), ("turn", "f4", (2, 3)), ("kinds", "u4", 3)])
    bodies, forces = by_name(built)["bodies"], by_name(built)["forces"]
    assert (bodies.block.stride, forces.block.stride) == (body.itemsize, 12)
    assert [(leaf.path, leaf.offset, leaf.strides) for leaf in bodies.block.leaves] == [
        (("", name), body.dtype.fields[name][1], body[name].strides) for name in body.dtype.names
    ]


def test_registers_may_overlap_and_stages_share_by_name(hlsl_compiler):
    built = program(
        shared=hlsl("""
        cbuffer Camera : register(b0) { float4x4 view; float spare; }
        Texture2D albedo : register(t0); SamplerState smooth : register(s0);
        RWTexture2D<uint> counts : register(u0);
        StructuredBuffer<float4x4> models : register(t0, space2), unused_buffer : register(t7);
        StructuredBuffer<float4x4> others;
        Texture2D unused_map : register(t3);
        float gain;
        float4 vs_main(float4 p : POSITION, float3 n : NORMAL, uint id : SV_InstanceID) : SV_Position {
            float local = 1; return mul(view, mul(models[id], p)) * local;
        }
        float4 ps_main() : SV_Target1 {
            InterlockedAdd(counts[int2(0, 0)], 1); return albedo.Sample(smooth, 0) * view[0] * gain + others[1][0];
        }""")
    )
    found = by_name(built)
    assert {name: resource.keys for name, resource in found.items()} == {
        "Camera": ("Camera", "b0, space0", "b0"),
        "albedo": ("albedo", "t0, space0", "t0"),
        "smooth": ("smooth", "s0, space0", "s0"),
        "counts": ("counts", "u0, space0", "u0"),
        "models": ("models", "t0, space2"),
        "others": ("others",),
        "$Global": ("$Global",),
    }
    assert [resource.binding for resource in built.resources] == list(range(7))
    assert (found["Camera"].stages, found["Camera"].used) == ({"vertex", "fragment"}, {("view",)})
    assert found["albedo"].samplers == {found["smooth"].binding}
    assert (found["counts"].reads, found["counts"].writes, found["counts"].format) == (True, True, 0)
    assert (found["models"].by_instance, found["others"].by_instance) == (True, False)
    assert {"spare", "unused_map", "unused_buffer", "t3", "t7, space0"} <= built.declared
    assert not {"local", "id", "float4x4", "POSITION"} & built.declared
    assert [(v.name, v.semantic, v.components) for v in built.inputs] == [("p", "POSITION", 4)]
    assert [v.location for v in built.outputs] == [1]
    assert not re.search("GOOGLE_(hlsl|user)|DrawParameters|BaseInstance", disassemble(built.stages[0]))


def test_glsl_accesses_are_found_through_calls():
    built = program(
        compute=glsl("""
        layout(local_size_x = 8) in;
        layout(binding = 2, set = 1, r32ui) uniform uimage3D counts;
        layout(binding = 0, rgba8) uniform image2DArray result;
        uniform sampler2DShadow shadow; uniform itextureCube sky[3]; uniform sampler nearest; uniform sampler2DMS many;
        uniform sampler2D only_in_dead_code;
        buffer Input { float header; float data[]; }; buffer Output { float total; } sums;
        shared vec4 tile[8];
        float dead() { return texture(only_in_dead_code, vec2(0)).x; }
        void put(writeonly image2DArray target, float x) { imageStore(target, ivec3(0), vec4(x)); }
        float lit(sampler2DShadow map) { return textureLod(map, vec3(0), 0); }
        void main() {
            tile[0] = texelFetch(many, ivec2(0), 0) + textureLod(isamplerCube(sky[1], nearest), vec3(1), 0);
            put(result, lit(shadow)); imageAtomicAdd(counts, ivec3(0), 1); sums.total = data.length();
        }""")
    )
    found = by_name(built)
    assert {name: (r.kind, r.reads, r.writes) for name, r in found.items()} == {
        "counts": ("image", True, True),
        "result": ("image", False, True),
        "shadow": ("combined", True, False),
        "sky": ("texture", True, False),
        "nearest": ("sampler", True, False),
        "many": ("combined", True, False),
        "Input": ("storage", True, False),
        "sums": ("storage", False, True),
    }
    assert found["counts"].keys == ("counts", "binding 2, set 1")
    assert found["result"].keys == ("result", "binding 0, set 0", "binding 0")
    assert found["sums"].keys == ("sums", "Output")
    assert (found["result"].dimension, found["result"].format, found["counts"].dimension) == ("array", 4, "3d")
    assert (found["sky"].count, found["sky"].scalar, found["sky"].dimension) == (3, "int", "cube")
    assert [r.name for r in built.resources if r.compares] == ["shadow"]
    assert [r.name for r in built.resources if r.multisampled] == ["many"]
    assert (found["Input"].measured, found["Input"].used, found["sums"].measured) == (True, {("data",)}, False)
    assert built.shared_bytes == 128
    assert "only_in_dead_code" in built.declared and "only_in_dead_code" not in disassemble(built.stages[0])


def test_one_name_with_two_layouts_is_two_resources():
    built = program(
        vertex=glsl("""
        uniform U { vec4 a; } u; buffer A { vec4 exact[]; }; buffer B { vec4 shifted[]; };
        void main() {
            int i = gl_InstanceIndex, j = gl_InstanceIndex; j /= 2;
            gl_Position = u.a + exact[i] + shifted[j] + shifted[gl_InstanceIndex + 1];
        }"""),
        fragment=glsl("uniform U { float b; } u; out vec4 c; void main() { if (u.b < 0) discard; c = vec4(1); }"),
    )
    assert [(list(leaves(r)), r.stages) for r in built.resources if r.name == "u"] == [
        (["a"], {"vertex"}),
        (["b"], {"fragment"}),
    ]
    assert [r.name for r in built.resources if r.by_instance] == ["A"]
    assert built.discards


def test_comparison_marks_the_texture_and_its_sampler():
    built = fullscreen(
        hlsl("""
        Texture2D shadow, albedo; SamplerComparisonState compare; SamplerState plain;
        float4 ps_main() : SV_Target { return shadow.SampleCmp(compare, 0, 0.5) * albedo.Sample(plain, 0); }""")
    )
    assert {r.name for r in built.resources if r.compares} == {"shadow", "compare"}
    assert not built.discards
