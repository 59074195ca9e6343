"""Writing new code into a module."""

import struct

from rendergraph.spirv.module import Instruction, Module
from rendergraph.spirv.spec import Op


class Emitter:
    """Collects instructions, and declares the ids, types and constants that they need."""

    def __init__(self, module: Module) -> None:
        self.module = module
        self.code: list[Instruction] = []

    def value(self, op: int, type_: int, *operands: int) -> int:
        result = self.module.new_id()
        self.code.append(Instruction(op, [type_, result, *operands]))
        return result

    def store(self, pointer: int, value: int) -> None:
        self.code.append(Instruction(Op.STORE, [pointer, value]))

    def chain(self, storage: int, pointee: int, base: int, *indices: int) -> int:
        """A pointer to a part of `base`."""
        return self.value(Op.ACCESS_CHAIN, self.module.declare_type(Op.TYPE_POINTER, storage, pointee), base, *indices)

    def integer(self, number: int) -> int:
        return self.constant(Op.CONSTANT, self.module.declare_type(Op.TYPE_INT, 32, 1), number)

    def real(self, number: float) -> int:
        (bits,) = struct.unpack("<I", struct.pack("<f", number))
        return self.constant(Op.CONSTANT, self.module.declare_type(Op.TYPE_FLOAT, 32), bits)

    def constant(self, op: int, type_: int, *operands: int) -> int:
        for id_, i in self.module.globals.items():
            if i.op == op and i.args == [type_, id_, *operands]:
                return id_
        return self.module.declare(op, type_, *operands)


def clone_function(module: Module, body: list[Instruction]) -> list[Instruction]:
    """A copy with ids of its own, which is not yet part of the module."""
    shared = module.globals.keys() | module.functions.keys() - {body[0].args[1]}
    shared |= {i.args[0] for i in module.preamble + module.sources if i.op in (Op.EXT_INST_IMPORT, Op.STRING)}
    fresh = {id_: module.new_id() for id_ in sorted({id_ for i in body for id_ in i.ids()} - shared)}
    for old, new in fresh.items():
        module.decorations[new] = [Instruction(i.op, [new, *i.args[1:]]) for i in module.decorations[old]]
    copy = [Instruction(i.op, [*i.args]) for i in body]
    for i in copy:
        for at in i.id_positions():
            i.args[at] = fresh.get(i.args[at], i.args[at])
    return copy
