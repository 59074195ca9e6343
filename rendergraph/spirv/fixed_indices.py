"""Arrays of textures, samplers, images and blocks on a device that takes one index for a whole draw.

Each use of an element whose index is computed becomes a use of every element, of which only the right one counts.
"""

from collections.abc import Iterator, Mapping, Sequence, Set

from rendergraph.spirv.bounds import DESCRIPTORS, outside_unless, spread
from rendergraph.spirv.emitting import Emitter
from rendergraph.spirv.image_code import (
    CARRIERS,
    LOOKUPS,
    QUERY_SIZE,
    QUERY_SIZE_LOD,
    carried,
    rewrite_code,
    value_types,
)
from rendergraph.spirv.interface import Code, Program
from rendergraph.spirv.lanes import BROADCAST, lane_indices, position_of
from rendergraph.spirv.layout import is_storage
from rendergraph.spirv.module import Instruction, Module, reading
from rendergraph.spirv.nonuniform import NON_UNIFORM_CAPABILITIES, capability_for, drop_marks, has_arrays
from rendergraph.spirv.spec import Decoration, Op, StorageClass

_SELECTION_MERGE, _RETURN_VALUE, _UNREACHABLE = 247, 254, 255
_SIZES = Op.ARRAY_LENGTH, QUERY_SIZE_LOD, QUERY_SIZE, 106, 107  # and the numbers of mips and of samples


def with_fixed_indices(
    program: Program, codes: Sequence[Code], available: Set[int], *, sizes: bool = False
) -> tuple[Code, ...]:
    """It is slow, so it leaves the arrays for which one of the capabilities `available` lets an index vary.

    With `sizes`, asking for the size of a texture or a storage block is fixed in any case: in a table, by lanes.
    """
    needs_constants = has_arrays(program) and (sizes or not available >= NON_UNIFORM_CAPABILITIES)
    if not (needs_constants or (sizes and any(resource.capacity for resource in program.resources))):
        return tuple(codes)
    with reading(program.label):
        return tuple(_fixed(code, available, sizes) for code in codes)


def _fixed(code: Code, available: Set[int], sizes: bool) -> Code:
    module, rounds = Module(code.spirv, code.stage, code.entry), 0
    while _Fixer(module, available, sizes).rewrite():  # a use of several such elements loses one in each round
        rounds += 1
    if not rounds:
        return code
    drop_marks(module, available)
    return Code(code.stage, code.entry, module.to_bytes())


class _Fixer:
    def __init__(self, module: Module, available: Set[int], sizes: bool) -> None:
        self._sizes = sizes and any(i.op in _SIZES for i in module.code())
        self._module, self._available, self._types = module, available, value_types(module)
        self._carriers = {i.args[1]: i for i in module.code() if i.op in CARRIERS and not self._loads_numbers(i)}
        self._broadcast = {i.args[1] for i in module.code() if i.op == BROADCAST}
        self._bool = module.declare_type(Op.TYPE_BOOL)
        self._added: dict[int, list[Instruction]] = {}
        self._changed = False

    def rewrite(self) -> bool:
        rewrite_code(self._module, self._edit)
        self._module.functions |= self._added
        return self._changed

    def _edit(self, out: Emitter, i: Instruction) -> None:
        is_read = i.op in LOOKUPS or i.op in Op.ATOMIC_UPDATES or self._loads_numbers(i)
        always = self._sizes and (i.op in _SIZES or i.op == Op.FUNCTION_CALL)  # a function may be the one that asks
        if (is_read or (always and i.op in _SIZES)) and (chain := self._computed(i.args[2], always)):
            i = self._every_read(out, i, chain)
        elif i.op == Op.IMAGE_WRITE and (chain := self._computed(i.args[0])):
            for element, is_it in self._elements(out, chain, i.args[0]):
                at = outside_unless(out, is_it, i.args[1], self._types[i.args[1]])
                out.code.append(Instruction(i.op, [element, at, *i.args[2:]]))
            return
        elif i.op == Op.FUNCTION_CALL:
            for at in range(3, len(i.args)):
                if chain := self._computed(i.args[at], always):
                    i = self._switched_call(i, at, chain)
                    break
        out.code.append(i)

    def _loads_numbers(self, i: Instruction) -> bool:
        return i.op == Op.LOAD and self._types[i.args[2]].args[1] != StorageClass.UNIFORM_CONSTANT

    def _computed(self, value: int, always: bool = False) -> Instruction | None:
        """The instruction that picks an element by a computed index, if that is where `value` is from."""
        if (step := self._carriers.get(value)) is None:
            return None
        if step.op in Op.CHAINS and len(step.args) > 3 and step.args[3] not in self._module.globals:
            module, array, storage = self._module, self._array(step), self._types[step.args[2]].args[1]
            is_block = step.args[2] in module.variables(*DESCRIPTORS) and storage != StorageClass.UNIFORM_CONSTANT
            if array.op == Op.TYPE_ARRAY and (is_block or storage == StorageClass.UNIFORM_CONSTANT):
                # A store to a block cannot be dropped without a branch. Mesa 22 indexes those rightly.
                is_left = is_block and is_storage(module, step.args[2])
                needed = capability_for(module, module.element(array), step.args[2])
                is_by_lane = not is_block and step.args[3] in self._broadcast
                return step if (always and not is_by_lane) or not (is_left or needed in self._available) else None
        return next(filter(None, (self._computed(each, always) for each in carried(step))), None)

    def _array(self, chain: Instruction) -> Instruction:
        return self._module.globals[self._types[chain.args[2]].args[2]]

    def _is_table(self, chain: Instruction) -> bool:
        return bool(self._module.number(chain.args[2], Decoration.DESCRIPTOR_SET))

    def _indices(self, out: Emitter, chain: Instruction, index: int) -> list[int]:
        """All that `index` may be."""
        self._changed = True
        type_, length = self._types[chain.args[3]], self._module.constant(self._array(chain).args[2])
        if self._is_table(chain):
            return lane_indices(out, index, type_.result)
        return [out.constant(Op.CONSTANT, type_.result, n, *[0] * (type_.args[1] == 64)) for n in range(length)]

    def _elements(self, out: Emitter, chain: Instruction, value: int) -> Iterator[tuple[int, int]]:
        """For each index, what `value` would be, and whether that index is the one."""
        for index in self._indices(out, chain, chain.args[3]):
            is_it = out.value(Op.I_EQUAL, self._bool, chain.args[3], index)
            element = out.value(chain.op, chain.args[0], chain.args[2], index, *chain.args[4:])
            yield self._again(out, value, {chain.args[1]: element}, is_it), is_it

    def _again(self, out: Emitter, value: int, instead: Mapping[int, int], is_it: int = 0) -> int:
        """Emits the steps that lead to `value`, with another start."""
        if value in instead or (step := self._carriers.get(value)) is None:
            return instead.get(value, value)
        sources = [self._again(out, each, instead, is_it) for each in carried(step)]
        if sources == carried(step):
            return value
        rest = step.args[2 + len(sources) :]
        if step.op == Op.IMAGE_TEXEL_POINTER:
            rest[0] = outside_unless(out, is_it, rest[0], self._types[rest[0]])
        return out.value(step.op, step.args[0], *sources, *rest)

    def _every_read(self, out: Emitter, read: Instruction, chain: Instruction) -> Instruction:
        (type_, result), kept = read.args[:2], 0
        for element, is_it in self._elements(out, chain, read.args[2]):
            found = out.value(read.op, type_, element, *read.args[3:])
            kept = self._select(out, type_, is_it, found, kept) if kept else found
        return Instruction(Op.COPY_OBJECT, [type_, result, kept])

    def _select(self, out: Emitter, type_id: int, condition: int, one: int, other: int) -> int:
        """Before SPIR-V 1.4, a struct, array or matrix is chosen part by part."""
        type_ = self._module.globals[type_id]
        if type_.op == Op.TYPE_STRUCT:
            parts = type_.args[1:]
        elif type_.op in (Op.TYPE_MATRIX, Op.TYPE_ARRAY):
            count = type_.args[2] if type_.op == Op.TYPE_MATRIX else self._module.constant(type_.args[2])
            parts = [type_.args[1]] * count
        else:
            return out.value(Op.SELECT, type_id, spread(out, condition, type_id), one, other)
        chosen = [
            self._select(
                out, part, condition, *(out.value(Op.COMPOSITE_EXTRACT, part, each, n) for each in (one, other))
            )
            for n, part in enumerate(parts)
        ]
        return out.value(Op.COMPOSITE_CONSTRUCT, type_id, *chosen)

    def _switched_call(self, call: Instruction, at: int, chain: Instruction) -> Instruction:
        """A function may have effects, so a new one takes the array and the index, and makes only the right call."""
        module, out = self._module, Emitter(self._module)
        returned, given = call.args[0], [*chain.args[2:4], *call.args[3:at], *call.args[at + 1 :]]
        types = [self._types[each].result for each in given]
        function = out.value(Op.FUNCTION, returned, 0, module.declare_type(Op.TYPE_FUNCTION, returned, *types))
        array, chosen, *others = [out.value(Op.FUNCTION_PARAMETER, each) for each in types]
        out.code.append(Instruction(Op.LABEL, [module.new_id()]))
        indices = self._indices(out, chain, chosen)
        cases, end = {module.new_id(): index for index in indices}, module.new_id()
        high_words = [0] * (self._types[chain.args[3]].args[1] == 64)
        if self._is_table(chain):
            chosen, high_words = position_of(out, chosen, indices), []
        targets = [word for at, label in enumerate(cases) for word in (at, *high_words, label)]
        out.code += [
            Instruction(_SELECTION_MERGE, [end, 0]),
            Instruction(Op.SWITCH, [chosen, next(iter(cases)), *targets]),
        ]
        for label, index in cases.items():
            out.code.append(Instruction(Op.LABEL, [label]))
            element = self._again(out, call.args[at], {chain.args[1]: out.value(chain.op, chain.args[0], array, index)})
            value = out.value(call.op, returned, call.args[2], *others[: at - 3], element, *others[at - 3 :])
            is_void = module.globals[returned].op == Op.TYPE_VOID
            out.code.append(Instruction(Op.RETURN, []) if is_void else Instruction(_RETURN_VALUE, [value]))
        out.code += [Instruction(Op.LABEL, [end]), Instruction(_UNREACHABLE, []), Instruction(Op.FUNCTION_END, [])]
        self._added[function] = out.code
        return Instruction(call.op, [*call.args[:2], function, *given])
