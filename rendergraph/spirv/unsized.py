"""Arrays of textures, samplers, images and blocks that have no length in the source. They get that of what is bound."""

import hashlib
from collections.abc import Set
from dataclasses import replace
from functools import lru_cache
from typing import NamedTuple

from rendergraph.spirv.bounds import DESCRIPTORS, guard_indices
from rendergraph.spirv.emitting import Emitter
from rendergraph.spirv.image_code import rewrite_code, value_types
from rendergraph.spirv.interface import Code, Program, ShaderResource
from rendergraph.spirv.module import Instruction, Module, reading
from rendergraph.spirv.nonuniform import mark_computed_indices
from rendergraph.spirv.patches import require_extension, retype
from rendergraph.spirv.resources import blocks_of
from rendergraph.spirv.spec import Decoration, Op, StorageClass

_RUNTIME_DESCRIPTOR_ARRAY = 5302
_CONVERT, _LESS = 113, 176


class Length(NamedTuple):
    binding: int
    elements: int
    is_table: bool  # then `elements` is its capacity


def restore_unsized(module: Module, names: Set[str]) -> None:
    """glslang gives such an array the least length that its constant indices need."""
    for variable in module.variables(*DESCRIPTORS):
        if module.name(variable) in names and (array := module.pointee(variable)).op == Op.TYPE_ARRAY:
            retype(module, variable, module.declare_type(Op.TYPE_RUNTIME_ARRAY, array.args[1]))
            module.require(_RUNTIME_DESCRIPTOR_ARRAY)
            require_extension(module, "SPV_EXT_descriptor_indexing")


@lru_cache(256)
def with_lengths(program: Program, lengths: tuple[Length, ...]) -> Program:
    """A list makes an ordinary array. The n-th table is descriptor set n, and its binding in set 0 holds its length."""
    resources = list(program.resources)
    for binding, count, is_table in lengths:
        resource = resources[binding]
        resources[binding] = replace(resource, capacity=count) if is_table else replace(resource, count=count)
    with reading(program.label):
        modules = [Module(code.spirv, code.stage, code.entry) for code in program.stages]
        for module in modules:
            _size_arrays(module, resources)
    return _changed(program, lengths, modules, resources)


@lru_cache(256)
def with_block_counts(program: Program, counts: tuple[tuple[int, int], ...]) -> Program:
    """`counts` are by binding. Each block becomes a resource of its own, so the later ones get other bindings."""
    lengths, moved, resources = dict(counts), dict[int, int](), list[ShaderResource]()
    for each in program.resources:
        moved[each.binding] = len(resources)
        is_array = each.binding in lengths
        with reading(program.label):
            resources += blocks_of(replace(each, count=lengths[each.binding], unsized=False)) if is_array else [each]
    resources = [
        replace(each, binding=at, samplers=frozenset(map(moved.__getitem__, each.samplers)))
        for at, each in enumerate(resources)
    ]
    with reading(program.label):
        modules = [Module(code.spirv, code.stage, code.entry) for code in program.stages]
        for module in modules:
            bindings = {v: module.number(v, Decoration.BINDING) or 0 for v in module.variables(*DESCRIPTORS)}
            arrays = {variable: lengths[binding] for variable, binding in bindings.items() if binding in lengths}
            for variable, binding in bindings.items():
                module.decorate(variable, Decoration.BINDING, moved[binding])
            for variable, length in arrays.items():
                _give_length(module, variable, length)
            guard_indices(module, arrays)
            if not any(each.unsized for each in resources):
                module.release(_RUNTIME_DESCRIPTOR_ARRAY)
    return _changed(program, counts, modules, resources)


def _changed(program: Program, how: object, modules: list[Module], resources: list[ShaderResource]) -> Program:
    return replace(
        program,
        digest=hashlib.sha256(ascii((program.digest, how)).encode()).hexdigest()[:32],
        stages=tuple(Code(module.stage, module.entry, module.to_bytes()) for module in modules),
        resources=tuple(resources),
    )


def _size_arrays(module: Module, resources: list[ShaderResource]) -> None:
    tables, uint = [each for each in resources if each.capacity], module.declare_type(Op.TYPE_INT, 32, 0)
    arrays = {
        variable: resources[module.number(variable, Decoration.BINDING) or 0]
        for variable in module.variables(StorageClass.UNIFORM_CONSTANT)
        if module.pointee(variable).op == Op.TYPE_RUNTIME_ARRAY
    }
    for variable, resource in arrays.items():
        _give_length(module, variable, resource.capacity or resource.count)
        if resource.capacity:
            _end_at_length(module, variable, _length_block(module, uint, resource.binding), uint)
            module.decorate(variable, Decoration.DESCRIPTOR_SET, 1 + tables.index(resource))
            module.decorate(variable, Decoration.BINDING, 0)
        elif resource.kind == "sampler" and resource.count == 1:  # one sampler serves every index
            for chain in (i for i in module.code() if i.op in Op.CHAINS and i.args[2] == variable):
                chain.args[3] = Emitter(module).integer(0)
    module.release(_RUNTIME_DESCRIPTOR_ARRAY)
    guard_indices(module, arrays.keys())
    if any(resource.capacity for resource in arrays.values()):
        mark_computed_indices(module)


def _give_length(module: Module, variable: int, count: int) -> None:
    length = Emitter(module).constant(Op.CONSTANT, module.declare_type(Op.TYPE_INT, 32, 0), count)
    retype(module, variable, module.declare_type(Op.TYPE_ARRAY, module.pointee(variable).args[1], length))


def _length_block(module: Module, uint: int, binding: int) -> int:
    block = module.new_id()
    module.globals[block] = Instruction(Op.TYPE_STRUCT, [block, uint])
    module.decorate(block, Decoration.BLOCK)
    module.decorations[block].append(Instruction(Op.MEMBER_DECORATE, [block, 0, Decoration.OFFSET, 0]))
    pointer = module.declare_type(Op.TYPE_POINTER, StorageClass.UNIFORM, block)
    variable = module.declare(Op.VARIABLE, pointer, StorageClass.UNIFORM)
    module.decorate(variable, Decoration.DESCRIPTOR_SET, 0)
    module.decorate(variable, Decoration.BINDING, binding)
    return variable


def _end_at_length(module: Module, array: int, block: int, uint: int) -> None:
    """An index past the table's length is moved past its capacity too, where the guard of fixed arrays takes over."""
    types, bool_ = value_types(module), module.declare_type(Op.TYPE_BOOL)

    def edit(out: Emitter, i: Instruction) -> None:
        if i.op in Op.CHAINS and i.args[2] == array:
            index, (type_, bits) = i.args[3], types[i.args[3]].args[:2]
            length = out.value(Op.LOAD, uint, out.chain(StorageClass.UNIFORM, uint, block, out.integer(0)))
            if bits < 32:
                index, type_ = out.value(_CONVERT, uint, index), uint
            elif bits > 32:
                length = out.value(_CONVERT, module.declare_type(Op.TYPE_INT, bits, 0), length)
            outside = out.constant(Op.CONSTANT, type_, 0xFFFFFFFF, *[0] * (bits > 32))
            i.args[3] = out.value(Op.SELECT, type_, out.value(_LESS, bool_, index, length), index, outside)
        out.code.append(i)

    rewrite_code(module, edit)
