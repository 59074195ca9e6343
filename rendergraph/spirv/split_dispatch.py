"""A compute stage that runs as one part of a dispatch that is too large for the device, and sees the whole."""

import struct
from collections.abc import Sequence

from rendergraph.spirv.interface import Code, Program
from rendergraph.spirv.module import Instruction, Module, reading
from rendergraph.spirv.patches import make_private
from rendergraph.spirv.spec import Decoration, Op, StorageClass

PART_BYTES = 48  # of push constants
_GLOBAL_INVOCATION_ID, _WORKGROUP_ID, _NUM_WORKGROUPS = 28, 26, 24
_OFFSETS = {_GLOBAL_INVOCATION_ID: 0, _WORKGROUP_ID: 16, _NUM_WORKGROUPS: 32}


def part_constants(first_group: Sequence[int], groups: Sequence[int], group_size: Sequence[int]) -> bytes:
    """The push constants for the part of `groups` that starts at `first_group`."""
    first_thread = (group * side for group, side in zip(first_group, group_size, strict=True))
    return struct.pack("<" + "3I4x" * 3, *first_thread, *first_group, *groups)


def as_a_part(program: Program, codes: Sequence[Code]) -> tuple[Code, ...]:
    """vkCmdDispatchBase would need no patch, but its last group must be within the same limit."""
    (code,) = codes
    with reading(program.label):
        module = Module(code.spirv, code.stage, code.entry)
        builtins = {v: module.number(v, Decoration.BUILT_IN) or 0 for v in module.variables(StorageClass.INPUT)}
        if affected := {variable: builtin for variable, builtin in builtins.items() if builtin in _OFFSETS}:
            _read_from_constants(module, affected)
        return (Code(code.stage, code.entry, module.to_bytes()),)


def _read_from_constants(module: Module, builtins: dict[int, int]) -> None:
    types = {builtin: module.pointee(variable).result for variable, builtin in builtins.items()}
    block = module.new_id()
    module.globals[block] = Instruction(Op.TYPE_STRUCT, [block, *types.values()])
    module.decorate(block, Decoration.BLOCK)
    for member, builtin in enumerate(types):
        offset = [block, member, Decoration.OFFSET, _OFFSETS[builtin]]
        module.decorations[block].append(Instruction(Op.MEMBER_DECORATE, offset))
    pointer = module.declare_type(Op.TYPE_POINTER, StorageClass.PUSH_CONSTANT, block)
    constants = module.new_id()
    code = [Instruction(Op.LOAD, [block, constants, module.declare(Op.VARIABLE, pointer, StorageClass.PUSH_CONSTANT)])]
    for variable, builtin in builtins.items():
        type_, value = types[builtin], module.new_id()
        code.append(Instruction(Op.COMPOSITE_EXTRACT, [type_, value, constants, list(types).index(builtin)]))
        if builtin != _NUM_WORKGROUPS:
            raw = module.declare(Op.VARIABLE, module.globals[variable].args[0], StorageClass.INPUT)
            module.decorate(raw, Decoration.BUILT_IN, builtin)
            first, within, value = value, module.new_id(), module.new_id()
            code += [Instruction(Op.LOAD, [type_, within, raw]), Instruction(Op.I_ADD, [type_, value, first, within])]
        make_private(module, variable)
        code.append(Instruction(Op.STORE, [variable, value]))
    module.prepend(code)
