"""The block that holds a stage's loose uniforms, and the values that their initialisers give them."""

import struct
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from rendergraph.core.rounding import round_up
from rendergraph.spirv.interface import ShaderResource
from rendergraph.spirv.layout import member_name, scalar_kind
from rendergraph.spirv.module import WHOLE, Instruction, Module
from rendergraph.spirv.spec import Decoration, Op, StorageClass

NAME = "$Global"  # as HLSL's compilers call theirs
_STRUCT_CODES = {"float32": "f", "float64": "d", "int32": "i", "int64": "q", "uint32": "I", "uint64": "Q"}

InitialValues = dict[tuple[str, ...], Any]  # a number or nested tuples, by the path of a leaf


class Stored(NamedTuple):
    """A type as the block holds it: without samplers, with integers for bools, and laid out as std140."""

    type: int
    size: int
    alignment: int
    matrix_stride: int = 0
    members: tuple[int, ...] = ()  # which members of the original struct are left


class LooseBlock:
    def __init__(self, module: Module, variables: Sequence[int]) -> None:
        self._module = module
        self._stored: dict[int, Stored | None] = {}
        block = self._struct([(module.name(v), module.pointee(v)) for v in variables])
        self.member_of = {variables[index]: member for member, index in enumerate(block.members if block else ())}
        self.variable = 0
        if block:
            module.names[block.type, WHOLE] = NAME
            module.decorate(block.type, Decoration.BLOCK)
            pointer = module.declare_type(Op.TYPE_POINTER, StorageClass.UNIFORM, block.type)
            self.variable = module.declare(Op.VARIABLE, pointer, StorageClass.UNIFORM)

    def stored(self, type_: Instruction) -> Stored:
        """Only for a type that holds numbers."""
        if (stored := self._lay_out(type_)) is None:
            raise ValueError("a sampler is read as numbers")
        return stored

    def _lay_out(self, type_: Instruction) -> Stored | None:
        if type_.result not in self._stored:
            self._stored[type_.result] = self._declare(type_)
        return self._stored[type_.result]

    def _declare(self, type_: Instruction) -> Stored | None:
        module = self._module
        if type_.op == Op.TYPE_BOOL:
            return Stored(module.declare_type(Op.TYPE_INT, 32, 0), 4, 4)
        if type_.op in (Op.TYPE_INT, Op.TYPE_FLOAT):
            return Stored(type_.result, type_.args[1] // 8, type_.args[1] // 8)
        if type_.op == Op.TYPE_STRUCT:
            members = enumerate(type_.args[1:])
            return self._struct([(member_name(module, type_.result, m), module.globals[t]) for m, t in members])
        is_sequence = type_.op in (Op.TYPE_VECTOR, Op.TYPE_MATRIX, Op.TYPE_ARRAY)
        part = self._lay_out(module.element(type_)) if is_sequence else None
        if part is None:
            return None
        count = length_of(module, type_)
        if type_.op == Op.TYPE_VECTOR:
            vector = module.declare_type(Op.TYPE_VECTOR, part.type, count)
            return Stored(vector, count * part.size, round_up(count, 2) * part.size)
        alignment = max(part.alignment, 16)
        stride = round_up(part.size, alignment)
        if type_.op == Op.TYPE_MATRIX:
            return Stored(type_.result, count * stride, alignment, stride)
        array = self._new_type(Op.TYPE_ARRAY, part.type, type_.args[2])
        module.decorate(array, Decoration.ARRAY_STRIDE, stride)
        return Stored(array, count * stride, alignment, part.matrix_stride)

    def _struct(self, members: list[tuple[str, Instruction]]) -> Stored | None:
        kept = {index: part for index, (_, type_) in enumerate(members) if (part := self._lay_out(type_))}
        if not kept:
            return None
        id_, end = self._new_type(Op.TYPE_STRUCT, *(part.type for part in kept.values())), 0
        for member, (index, part) in enumerate(kept.items()):
            self._module.names[id_, member] = members[index][0]
            offset = round_up(end, part.alignment)
            end = offset + part.size
            decorations = [[Decoration.OFFSET, offset]]
            if part.matrix_stride:
                decorations += [[Decoration.COL_MAJOR], [Decoration.MATRIX_STRIDE, part.matrix_stride]]
            self._module.decorations[id_] += [Instruction(Op.MEMBER_DECORATE, [id_, member, *d]) for d in decorations]
        alignment = max(16, *(part.alignment for part in kept.values()))
        return Stored(id_, round_up(end, alignment), alignment, members=tuple(kept))

    def _new_type(self, op: int, *operands: int) -> int:
        """Never one that the code uses for its own variables, which must have no layout."""
        id_ = self._module.new_id()
        self._module.globals[id_] = Instruction(op, [id_, *operands])
        return id_


def length_of(module: Module, type_: Instruction) -> int:
    """Of an array, a vector or a matrix."""
    return module.constant(type_.args[2]) if type_.op == Op.TYPE_ARRAY else type_.args[2]


def initial_values(modules: Iterable[Module]) -> InitialValues:
    """As in OpenGL, an initialiser in one stage holds for all of them."""
    return {
        (module.name(variable), *path): value
        for module in modules
        for variable in module.variables(StorageClass.UNIFORM_CONSTANT)
        for initialiser in module.globals[variable].args[3:]
        for path, value in _leaves(module, module.globals[initialiser]).items()
    }


def with_initial_values(resource: ShaderResource, values: InitialValues) -> ShaderResource:
    if not values or resource.name != NAME or not resource.block:
        return resource
    leaves = tuple(replace(leaf, initial=values.get(leaf.path)) for leaf in resource.block.leaves)
    return replace(resource, block=replace(resource.block, leaves=leaves))


def _leaves(module: Module, constant: Instruction) -> InitialValues:
    type_ = module.globals[constant.args[0]]
    if constant.op in (Op.CONSTANT_TRUE, Op.CONSTANT_FALSE):
        return {(): int(constant.op == Op.CONSTANT_TRUE)}
    if constant.op == Op.CONSTANT:
        data = struct.pack(f"<{len(constant.args) - 2}I", *constant.args[2:])
        return {(): struct.unpack("<" + _STRUCT_CODES[f"{scalar_kind(type_)}{type_.args[1]}"], data)[0]}
    if constant.op != Op.CONSTANT_COMPOSITE:
        return {}
    parts = [_leaves(module, module.globals[part]) for part in constant.args[2:]]
    if type_.op == Op.TYPE_STRUCT:
        named = ((member_name(module, type_.result, member), part) for member, part in enumerate(parts))
        return {(name, *path): value for name, part in named for path, value in part.items()}
    if type_.op == Op.TYPE_MATRIX:  # from columns to rows
        if not all(isinstance(column[()], tuple) for column in parts):
            raise ValueError("a matrix is not made of vectors")
        return {(): tuple(zip(*(column[()] for column in parts), strict=True))}
    return {path: tuple(part[path] for part in parts) for path in parts[0]}
