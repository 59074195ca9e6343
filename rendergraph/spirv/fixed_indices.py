"""Lookups in arrays of textures with a constant for every index, for a driver that fails on computed ones."""

from collections.abc import Sequence

from rendergraph.spirv.emitting import Emitter
from rendergraph.spirv.image_code import ARRAYED, DIM, LOOKUPS, SAMPLED, image_type, rewrite_code, value_types
from rendergraph.spirv.interface import Code, Program
from rendergraph.spirv.module import Instruction, Module, reading
from rendergraph.spirv.spec import Op

_CARRIERS = {*Op.CHAINS, Op.LOAD, Op.COPY_OBJECT, Op.IMAGE, Op.SAMPLED_IMAGE}
_EQUAL, _SELECTION_MERGE, _RETURN_VALUE, _UNREACHABLE = 170, 247, 254, 255


def with_fixed_indices(program: Program, codes: Sequence[Code]) -> tuple[Code, ...]:
    """It is slow, so it is only for stages that sample several kinds of texture, or a list in place of a table."""
    if all(resource.count == 1 for resource in program.resources):
        return tuple(codes)
    with reading(program.label):
        listed = {stage for each in program.resources if each.unsized for stage in each.stages}
        return tuple(_fixed(code, code.stage in listed) for code in codes)


def _fixed(code: Code, has_list: bool) -> Code:
    module = Module(code.spirv, code.stage, code.entry)
    images = (i.args for i in module.globals.values() if i.op == Op.TYPE_IMAGE and i.args[SAMPLED] == 1)
    if not has_list and len({(args[DIM], args[ARRAYED]) for args in images}) < 2:
        return code
    while True:  # a call with several such arguments loses one in each round
        fixer = _Fixer(module)
        rewrite_code(module, fixer.edit)
        if not fixer.added:
            return Code(code.stage, code.entry, module.to_bytes())
        module.functions |= fixer.added


class _Fixer:
    def __init__(self, module: Module) -> None:
        self._module, self._types = module, value_types(module)
        self._carriers = {i.args[1]: i for i in module.code() if i.op in _CARRIERS}
        self._bool = module.declare_type(Op.TYPE_BOOL)
        self.added: dict[int, list[Instruction]] = {}

    def edit(self, out: Emitter, i: Instruction) -> None:
        if i.op in LOOKUPS and (path := self._path(i.args[2])):
            i = self._every_lookup(out, i, path)
        elif i.op == Op.FUNCTION_CALL and (at := [n for n in range(3, len(i.args)) if len(self._path(i.args[n])) == 1]):
            i = self._switched_call(i, at[0])
        out.code.append(i)

    def _path(self, value: int) -> list[Instruction]:
        """The instructions from a computed index into an array of textures to `value`, if that is where it is from."""
        path: list[Instruction] = []
        while step := self._carriers.get(value):
            path, value = [step, *path], step.args[2]
            if step.op in Op.CHAINS and len(step.args) == 4 and step.args[3] not in self._module.globals:
                image = image_type(self._module, self._types[value])
                return path if image and image.args[SAMPLED] == 1 and self._array(step).op == Op.TYPE_ARRAY else []
        return []

    def _array(self, chain: Instruction) -> Instruction:
        return self._module.globals[self._types[chain.args[2]].args[2]]

    def _indices(self, out: Emitter, chain: Instruction) -> list[int]:
        type_, length = self._types[chain.args[3]], self._module.constant(self._array(chain).args[2])
        return [out.constant(Op.CONSTANT, type_.result, n, *[0] * (type_.args[1] == 64)) for n in range(length)]

    def _every_lookup(self, out: Emitter, lookup: Instruction, path: list[Instruction]) -> Instruction:
        """Looks in each texture, and keeps one result."""
        chain, (type_, result), kept = path[0], lookup.args[:2], 0
        shape = self._module.globals[type_]
        for index in self._indices(out, chain):
            found = out.value(chain.op, chain.args[0], chain.args[2], index)
            for step in (*path[1:], lookup):
                found = out.value(step.op, step.args[0], found, *step.args[3:])
            is_it = out.value(_EQUAL, self._bool, chain.args[3], index)
            if shape.op == Op.TYPE_VECTOR:
                bools = self._module.declare_type(Op.TYPE_VECTOR, self._bool, shape.args[2])
                is_it = out.value(Op.COMPOSITE_CONSTRUCT, bools, *[is_it] * shape.args[2])
            kept = out.value(Op.SELECT, type_, is_it, found, kept) if kept else found
        return Instruction(Op.COPY_OBJECT, [type_, result, kept])

    def _switched_call(self, call: Instruction, at: int) -> Instruction:
        """A function may have effects, so a new one takes the array and the index, and makes only the right call."""
        module, out, chain = self._module, Emitter(self._module), self._carriers[call.args[at]]
        returned, given = call.args[0], [*chain.args[2:], *call.args[3:at], *call.args[at + 1 :]]
        types = [self._types[each].result for each in given]
        function = out.value(Op.FUNCTION, returned, 0, module.declare_type(Op.TYPE_FUNCTION, returned, *types))
        array, chosen, *others = [out.value(Op.FUNCTION_PARAMETER, each) for each in types]
        cases, end = {module.new_id(): index for index in self._indices(out, chain)}, module.new_id()
        targets = [word for label, index in cases.items() for word in (*module.globals[index].args[2:], label)]
        out.code += [
            Instruction(Op.LABEL, [module.new_id()]),
            Instruction(_SELECTION_MERGE, [end, 0]),
            Instruction(Op.SWITCH, [chosen, next(iter(cases)), *targets]),
        ]
        for label, index in cases.items():
            out.code.append(Instruction(Op.LABEL, [label]))
            element = out.value(chain.op, chain.args[0], array, index)
            value = out.value(call.op, returned, call.args[2], *others[: at - 3], element, *others[at - 3 :])
            is_void = module.globals[returned].op == Op.TYPE_VOID
            out.code.append(Instruction(Op.RETURN, []) if is_void else Instruction(_RETURN_VALUE, [value]))
        out.code += [Instruction(Op.LABEL, [end]), Instruction(_UNREACHABLE, []), Instruction(Op.FUNCTION_END, [])]
        self.added[function] = out.code
        return Instruction(call.op, [*call.args[:2], function, *given])
