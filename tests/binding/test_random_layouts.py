"""Random blocks in both languages. A shader copies every number out, and each must be the one that was given."""

import os
import random
from typing import NamedTuple

import numpy as np
import pytest
from programs import glsl, hlsl

import rendergraph as rg

SEEDS = range(int(os.environ.get("RENDERGRAPH_LAYOUT_SEEDS", 2)))
DTYPES = {"float": "f4", "int": "i4", "uint": "u4", "bool": "?"}
GLSL_VECTORS = {"float": "vec", "int": "ivec", "uint": "uvec", "bool": "bvec"}
RECORDS = 3


class Member(NamedTuple):
    name: str
    scalar: str | None  # None for a struct
    shape: tuple = ()  # of a vector, or the mathematical one of a matrix
    length: tuple = ()  # of an array
    members: tuple = ()
    order: str = ""


def random_members(rng, prefix, count, depth=0):
    for index in range(count):
        name, length = f"{prefix}{index}", rng.choice([(), (), (), (2,), (3,)])
        kind = rng.choice(["scalar", "vector", "vector", "matrix"] + ["struct"] * (depth < 2))
        if kind == "struct":
            yield Member(name, None, (), length, tuple(random_members(rng, name + "_", rng.randint(1, 3), depth + 1)))
        elif kind == "matrix":
            order = "" if depth else rng.choice(["", "row_major", "column_major"])
            yield Member(name, "float", (rng.randint(2, 4), rng.randint(2, 4)), length, order=order)
        else:
            yield Member(name, rng.choice(list(DTYPES)), () if kind == "scalar" else (rng.randint(2, 4),), length)


def known_troubles(prefix):
    """float[5], vec3[3], a vec3 before a float, a scalar after an array, mat2, mat3 and bool."""
    forms = [((), (5,)), ((), ()), ((3,), (3,)), ((3,), ()), ((), ()), ((2, 2), ()), ((3, 3), ())]
    members = [Member(f"{prefix}k{at}", "float", *form) for at, form in enumerate(forms)]
    return [*members, Member(f"{prefix}flag", "bool")]


def dtype_of(members):
    return np.dtype(
        [(m.name, DTYPES[m.scalar] if m.scalar else dtype_of(m.members), m.length + m.shape) for m in members]
    )


def fill(array, rng):
    for name in array.dtype.names or ():
        fill(array[name], rng)
    if not array.dtype.names:
        low, high = {"f": (-1000, 1000), "i": (-(2**31), 2**31), "u": (0, 2**32), "b": (0, 2)}[array.dtype.kind]
        array[...] = rng.integers(low, high, array.shape) / (8 if array.dtype.kind == "f" else 1)
    return array


def as_python(array):
    """Dicts and lists, as one would write them by hand."""
    if not array.dtype.names:
        return array.tolist()
    return list(map(as_python, array)) if array.ndim else {name: as_python(array[name]) for name in array.dtype.names}


class Writer:
    def __init__(self, language):
        self.is_glsl, self.structs, self.copies, self.expected = language == "glsl", [], [], []

    def declare(self, members):
        return " ".join(f"{self._type(m)} {m.name}{''.join(f'[{n}]' for n in m.length)};" for m in members)

    def _type(self, member):
        if not member.scalar:
            self.structs.append(f"struct S{member.name} {{ {self.declare(member.members)} }};")
            return f"S{member.name}"
        if not self.is_glsl:
            return f"{member.order} {member.scalar}{'x'.join(map(str, member.shape))}"
        if len(member.shape) == 2:
            return f"layout({member.order}) " * bool(member.order) + "mat{1}x{0}".format(*member.shape)
        return GLSL_VECTORS[member.scalar] + str(member.shape[0]) if member.shape else member.scalar

    def copy(self, prefix, members, record):
        for member in members:
            for outer in np.ndindex(member.length):
                name, value = prefix + member.name + "".join(f"[{at}]" for at in outer), record[member.name][outer]
                if not member.scalar:
                    self.copy(name + ".", member.members, value)
                for inner in np.ndindex(member.shape) if member.scalar else ():
                    index = "".join(f"[{at}]" for at in (inner[::-1] if self.is_glsl else inner))
                    self._copy_number(name + index, np.asarray(value)[inner])

    def _copy_number(self, name, number):
        cast = "uint" if number.dtype.kind != "f" else "floatBitsToUint" if self.is_glsl else "asuint"
        self.copies.append(f"result[{len(self.copies)}] = {cast}({name});")
        self.expected.append(int(number) if number.dtype.kind == "b" else int(number.view(np.uint32)))


def random_case(language, seed):
    rng, numbers, writer = random.Random(seed), np.random.default_rng(seed), Writer(language)
    blocks = {name: [*random_members(rng, name[0], 5), *known_troubles(name[0])] for name in ("un", "st", "pu")}
    blocks["records"] = [member._replace(order="") for member in random_members(rng, "r", 4)]
    data = {name: fill(np.zeros((), dtype_of(members)), numbers) for name, members in blocks.items()}
    data["records"] = fill(np.zeros(RECORDS, dtype_of(blocks["records"])), numbers)
    un, st, pu, record = map(writer.declare, blocks.values())
    for name, prefix in (("un", ""), ("st", "st." if writer.is_glsl else "st[0]."), ("pu", "pu.")):
        writer.copy(prefix, blocks[name], data[name])
    for at in range(RECORDS):
        writer.copy(f"records[{at}].", blocks["records"], data["records"][at])
    types, body = "\n".join([*writer.structs, f"struct Record {{ {record} }};"]), "\n".join(writer.copies)
    if writer.is_glsl:
        shader = glsl(f"""{types}
            uniform un {{ {un} }}; readonly buffer St {{ {st} }} st; layout(push_constant) uniform Pu {{ {pu} }} pu;
            readonly buffer Records {{ Record records[]; }}; buffer Result {{ uint result[]; }};
            layout(local_size_x = 1) in; void main() {{ {body} }}""")
    else:
        shader = hlsl(f"""{types} struct St {{ {st} }}; struct Pu {{ {pu} }};
            cbuffer un {{ {un} }}; StructuredBuffer<St> st; [[vk::push_constant]] ConstantBuffer<Pu> pu;
            StructuredBuffer<Record> records; RWStructuredBuffer<uint> result;
            [numthreads(1, 1, 1)] void cs_main() {{ {body} }}""")
    return shader, data, writer


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("language", ["glsl", "hlsl"])
def test_every_member_arrives(device, language, seed):
    shader, data, writer = random_case(language, seed)
    graph = rg.Graph()
    for name, array in data.items():
        graph.buffer(f"{name} buffer", array)
    ways = {
        "arrays": data,
        "dicts": {name: as_python(array) for name, array in data.items()},
        "buffers": {name: f"{name} buffer" for name in data},
    }
    for way, bind in ways.items():
        graph.buffer(way, np.zeros(len(writer.expected), np.uint32))
        graph.compute_pass(way, shader, threads=1, bind={**bind, "result": way})
    with rg.Renderer(graph, (1, 1), device=device) as renderer:
        frame = renderer.render([*ways, *ways["buffers"].values()])
    for way in ways:
        wrong = [writer.copies[at] for at in np.flatnonzero(frame[way] != writer.expected)]
        assert not wrong, (way, wrong[:10])
    for name, array in data.items():
        assert np.array_equal(frame[f"{name} buffer"], array)
