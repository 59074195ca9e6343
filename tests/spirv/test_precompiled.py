"""SPIR-V files: whole, damaged and mutated. RENDERGRAPH_FUZZ=100000 makes the fuzzing long."""

import os
import random
import struct
from dataclasses import replace

import pytest
from spirv.patched import PATCHED
from spirv.support import assert_valid, by_name, file, fullscreen, glsl, hlsl, leaves, program, spv_file, uncorrected
from spirv.test_linking import GEOMETRY, VERTEX
from spirv.test_opengl import EVERY_TYPE, LOOSE_FRAGMENT, LOOSE_VERTEX
from spirv.test_reflection import GLSL_BLOCKS, HLSL_BLOCKS, HLSL_TYPES

from rendergraph.core.errors import ShaderError
from rendergraph.spirv import Recipe
from rendergraph.spirv.compilers import compile_cached
from rendergraph.spirv.link import CompiledStage, link, specialise
from rendergraph.spirv.nonuniform import NON_UNIFORM_CAPABILITIES, with_marked_indices
from rendergraph.spirv.opengl_space import in_opengl_space
from rendergraph.spirv.programs import build, jobs_of
from rendergraph.spirv.split_dispatch import as_a_part

FRAGMENT = """#version 450
layout(set = 1, binding = 3) uniform Look { mat3x2 turn; } look;
layout(location = 4) in vec2 uv; layout(location = 0) out vec4 colour;
void main() { colour = (look.turn * uv.xyy).xyxy; }"""


@pytest.fixture(scope="module")
def whole(tmp_path_factory):
    return spv_file(tmp_path_factory.mktemp("spv"), "a.frag", FRAGMENT, "--target-env=vulkan1.2").read_bytes()


def test_a_file_is_reflected_and_patched(tmp_path, whole):
    (tmp_path / "a.spv").write_bytes(whole)
    look = by_name(fullscreen(file(tmp_path / "a.spv")))["look"]
    assert (look.keys, look.binding) == (("look", "Look", "binding 3, set 1"), 0)
    assert leaves(look)["turn"].shape == (2, 3)
    with pytest.raises(ShaderError, match="no compute entry point"):
        program(compute=file(tmp_path / "a.spv"))


def test_files_without_names_bind_and_link_by_number(tmp_path):
    text = "#version 450\nlayout(location = 4) out vec2 st; layout(location = 2) in vec4 p;\n"
    vertex = spv_file(tmp_path, "a.vert", text + "void main() { st = p.xy; gl_Position = p; }", "-O")
    built = program(vertex=file(vertex), fragment=file(spv_file(tmp_path, "a.frag", FRAGMENT, "-O")))
    assert [(r.keys, list(leaves(r))) for r in built.resources] == [(("binding 3, set 1",), ["member0"])]
    assert [v.name for v in built.inputs] == ["location2"]


def test_every_truncation_is_refused_even_without_spirv_val(tmp_path, whole, no_compiler):
    no_compiler()
    for length in [*range(0, len(whole), 4), len(whole) - 1]:
        (tmp_path / "a.spv").write_bytes(whole[:length])
        with pytest.raises(ShaderError, match=r"a\.spv"):
            build([Recipe(shared=file(tmp_path / "a.spv"), fullscreen=True)])


def test_spirv_val_catches_what_the_structure_does_not_show(tmp_path, whole):
    matrix_times_vector, float_add = (struct.pack("<HH", opcode, 5) for opcode in (145, 129))
    (tmp_path / "a.spv").write_bytes(whole.replace(matrix_times_vector, float_add))
    with pytest.raises(ShaderError, match="not valid SPIR-V for Vulkan"):
        build([Recipe(shared=file(tmp_path / "a.spv"), fullscreen=True)])


ARITHMETIC = """ByteAddressBuffer raw; RWStructuredBuffer<float4> made; Texture2D maps[4]; SamplerState s; int2 n;
[numthreads(2, 1, 1)] void cs_main(uint3 i : SV_DispatchThreadID, uint3 group : SV_GroupID) {
    uint size; raw.GetDimensions(size);
    float4 texel = maps[NonUniformResourceIndex(i.x)].SampleLevel(s, 0.5, 0);
    made[group.y] = lit(texel.x, texel.y, size) + round(max(texel % 3, 0)) + (n % n.yx << i.xy).xyxy;
}"""
SPARSE = """#extension GL_ARB_sparse_texture2 : require
uniform sampler2D map; out vec4 color;
void main() { if (!sparseTexelsResidentARB(sparseTextureARB(map, vec2(0.5), color))) color = vec4(0); }"""
SEEDS = [
    Recipe(compute=hlsl(ARITHMETIC)),
    Recipe(vertex=glsl("void main() { gl_Position = vec4(0); }"), fragment=glsl(SPARSE)),
    *PATCHED,
    Recipe(compute=glsl(GLSL_BLOCKS)),
    Recipe(compute=hlsl(HLSL_BLOCKS, **HLSL_TYPES)),
    Recipe(shared=hlsl(VERTEX + GEOMETRY)),
    Recipe(vertex=glsl(LOOSE_VERTEX), fragment=glsl(LOOSE_FRAGMENT)),
    Recipe(vertex=glsl(LOOSE_VERTEX), fragment=glsl(EVERY_TYPE.partition("\n")[2])),
    Recipe(
        vertex=glsl("""
        buffer B { mat4 m[]; }; in vec4 p; out Data { vec2 uv; } data; out float spare;
        void main() { int i = gl_InstanceIndex; gl_Position = m[i] * p; data.uv = p.xy; spare = m.length(); }"""),
        fragment=glsl("""
        layout(rgba8) uniform writeonly image2D a[2]; uniform texture2D t; uniform samplerShadow s;
        in Data { vec2 uv; } data; out vec4 c[2];
        void put(writeonly image2D i) { for (int x = 0; x < 4; x++) imageStore(i, ivec2(x), vec4(1)); }
        void main() { put(a[1]); c[1] = vec4(texture(sampler2DShadow(t, s), data.uv.xyy)); }"""),
    ),
    Recipe(shared=hlsl(VERTEX + "float4 ps_main(float4 p : SV_Position, uint k : K) : SV_Target { return p.w * k; }")),
]


def mutate(spirv, rng):
    """Mostly edits that keep the instructions' framing, so that they reach the code behind the reader."""
    words = list(struct.unpack(f"<{len(spirv) // 4}I", spirv))
    instructions, at = [words[:5]], 5
    while at < len(words):
        instructions.append(words[at : at + (words[at] >> 16)])
        at += words[at] >> 16
    for _ in range(rng.choice([1, 1, 2, 5])):
        index, other = rng.randrange(len(instructions)), rng.choice(instructions)
        victim, operand = instructions[index], rng.randrange(len(instructions[index]))
        match rng.randrange(8):
            case 0:
                del instructions[index]
            case 1:
                instructions.insert(index, list(other))
            case 2:
                victim[0] = len(victim) << 16 | other[0] & 0xFFFF
            case 3:
                instructions[index] = [(operand + 1) << 16 | victim[0] & 0xFFFF, *victim[1 : operand + 1]]
            case 4:
                victim[operand] ^= 1 << rng.randrange(32)
            case 5:
                victim[operand] = rng.choice([0, 1, 2, 0x7FFFFFFF, 0xFFFFFFFF])
            case _:
                victim[-1 - operand // 2] = rng.randrange(words[3])
    return b"".join(struct.pack(f"<{len(instruction)}I", *instruction) for instruction in instructions)


def test_a_mutated_module_gives_a_program_or_a_shader_error():
    units = [[compile_cached(job) for job in jobs_of(recipe)] for recipe in SEEDS]
    seeds = [[CompiledStage(code, unit.declarations) for unit in each for code in unit.codes] for each in units]
    code = uncorrected(ARITHMETIC.replace("NonUniformResourceIndex", ""), "compute", "cs_main")
    early = [CompiledStage(code, replace(seeds[0][0].declarations, uncorrected_lit=True))]
    assert_valid(as_a_part(built := link(early, "early", frozenset()), built.stages))
    seeds.append(early)
    runs, refused = int(os.environ.get("RENDERGRAPH_FUZZ", 600)), 0
    for run in range(runs):
        rng = random.Random(run)
        parts = list(rng.choice(seeds))
        index = rng.randrange(len(parts))
        parts[index] = replace(
            parts[index], code=replace(parts[index].code, spirv=mutate(parts[index].code.spirv, rng))
        )
        try:
            built = link(parts, "mutant", frozenset())
            codes = specialise(built, {r.binding: 2 for r in built.resources if r.kind == "image"}, points=True)
            if codes[0].stage != "compute":
                in_opengl_space(built, codes, "a pass")
            else:
                as_a_part(built, codes)
            with_marked_indices(built, codes, NON_UNIFORM_CAPABILITIES)
        except ShaderError:
            refused += 1
        except Exception as error:
            error.add_note(f"in run {run}")
            raise
    assert runs // 10 < refused < runs * 9 // 10
