"""Indices into arrays of textures, samplers, images and blocks. Vulkan leaves one past the end undefined, and drivers
crash on it. Here it is clamped; a texture or image then reads zeros and takes no writes."""

from collections.abc import Iterable

from rendergraph.spirv.emitting import Emitter
from rendergraph.spirv.image_code import CARRIERS, LOOKUPS, carried, rewrite_code, value_types
from rendergraph.spirv.module import Instruction, Module
from rendergraph.spirv.spec import Op, StorageClass

_LESS, _AND = 176, 167
DESCRIPTORS = StorageClass.UNIFORM_CONSTANT, StorageClass.UNIFORM, StorageClass.STORAGE_BUFFER


def guard_indices(module: Module, only: Iterable[int] | None = None) -> None:
    lengths = {
        variable: module.constant(module.pointee(variable).args[2])
        for variable in (module.variables(*DESCRIPTORS) if only is None else only)
        if module.pointee(variable).op == Op.TYPE_ARRAY
    }
    if lengths:
        rewrite_code(module, _Guard(module, lengths).edit)


class _Guard:
    def __init__(self, module: Module, lengths: dict[int, int]) -> None:
        self._module, self._lengths, self._types = module, dict(lengths), value_types(module)
        self._pictures = set(module.variables(StorageClass.UNIFORM_CONSTANT))
        self._bool = module.declare_type(Op.TYPE_BOOL)
        self._inside: dict[int, int] = {}  # for a pointer or a loaded image: the bool that says its index was valid
        self._flags: dict[int, int] = {}  # for a parameter: the global variable through which callers pass that bool
        self._follow_calls()

    def _parameters(self, function: int) -> list[int]:
        return [i.args[1] for i in self._module.functions[function] if i.op == Op.FUNCTION_PARAMETER]

    def _follow_calls(self) -> None:
        """Find the parameters that are given a whole array, or an element whose index needs a check."""
        module, doubtful, known = self._module, set[int](), -1
        while known < (known := len(doubtful) + len(self._lengths)):
            for i in module.code():
                if i.op == Op.FUNCTION_CALL:
                    for parameter, argument in zip(self._parameters(i.args[2]), i.args[3:], strict=True):
                        if argument in self._lengths:
                            self._lengths[parameter] = self._lengths[argument]
                            self._pictures |= {parameter} if argument in self._pictures else set()
                        elif argument in doubtful and parameter not in doubtful:
                            doubtful.add(parameter)
                            pointer = module.declare_type(Op.TYPE_POINTER, StorageClass.PRIVATE, self._bool)
                            self._flags[parameter] = module.declare(Op.VARIABLE, pointer, StorageClass.PRIVATE)
                elif (self._may_stray(i) and i.args[2] in self._pictures) or not doubtful.isdisjoint(carried(i)):
                    doubtful.add(i.args[1])

    def _may_stray(self, i: Instruction) -> bool:
        if i.op not in Op.CHAINS or i.args[2] not in self._lengths or len(i.args) < 4:
            return False
        index = self._module.globals.get(i.args[3])
        return not (index and index.op == Op.CONSTANT and index.args[2] < self._lengths[i.args[2]])

    def edit(self, out: Emitter, i: Instruction) -> None:
        if self._may_stray(i):
            self._clamp(out, i)
        elif i.op == Op.FUNCTION_CALL:
            for parameter, argument in zip(self._parameters(i.args[2]), i.args[3:], strict=True):
                if parameter in self._flags:
                    passed = self._valid(out, argument) or out.constant(Op.CONSTANT_TRUE, self._bool)
                    out.store(self._flags[parameter], passed)
        elif i.op == Op.IMAGE_WRITE and (valid := self._valid(out, i.args[0])):
            i.args[1] = outside_unless(out, valid, i.args[1], self._types[i.args[1]])
        elif i.op in CARRIERS and (flags := [flag for each in carried(i) if (flag := self._valid(out, each))]):
            self._inside[i.args[1]] = flags[0] if len(flags) == 1 else out.value(_AND, self._bool, *flags)
            if i.op == Op.IMAGE_TEXEL_POINTER:
                i.args[3] = outside_unless(out, flags[0], i.args[3], self._types[i.args[3]])
        elif (i.op in LOOKUPS or i.op in Op.ATOMIC_UPDATES) and (valid := self._valid(out, i.args[2])):
            type_, result = i.args[:2]
            found = out.value(i.op, type_, *i.args[2:])
            zeros = out.constant(Op.CONSTANT_NULL, type_)
            i = Instruction(Op.SELECT, [type_, result, spread(out, valid, type_), found, zeros])
        out.code.append(i)

    def _clamp(self, out: Emitter, chain: Instruction) -> None:
        index, type_ = chain.args[3], self._types[chain.args[3]]
        high_words = [0] * (type_.args[1] == 64)
        length = out.constant(Op.CONSTANT, type_.result, self._lengths[chain.args[2]], *high_words)
        valid = out.value(_LESS, self._bool, index, length)  # as unsigned, so a negative one is past the end too
        chain.args[3] = out.value(Op.SELECT, type_.result, valid, index, out.constant(Op.CONSTANT_NULL, type_.result))
        if chain.args[2] in self._pictures:
            self._inside[chain.args[1]] = valid

    def _valid(self, out: Emitter, value: int) -> int | None:
        return out.value(Op.LOAD, self._bool, self._flags[value]) if value in self._flags else self._inside.get(value)


def spread(out: Emitter, condition: int, type_id: int) -> int:
    """Before SPIR-V 1.4, choosing between vectors takes a vector of conditions."""
    module = out.module
    if (type_ := module.globals[type_id]).op != Op.TYPE_VECTOR:
        return condition
    bools = module.declare_type(Op.TYPE_VECTOR, module.declare_type(Op.TYPE_BOOL), type_.args[2])
    return out.value(Op.COMPOSITE_CONSTRUCT, bools, *[condition] * type_.args[2])


def outside_unless(out: Emitter, valid: int, coordinate: int, type_: Instruction) -> int:
    """Robust image access drops a write outside the image."""
    is_vector = type_.op == Op.TYPE_VECTOR
    outside = out.constant(Op.CONSTANT, type_.args[1] if is_vector else type_.result, 0xFFFFFFFF)
    if is_vector:
        outside = out.constant(Op.CONSTANT_COMPOSITE, type_.result, *[outside] * type_.args[2])
    return out.value(Op.SELECT, type_.result, spread(out, valid, type_.result), coordinate, outside)
