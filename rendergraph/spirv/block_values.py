"""A block's structs and arrays have types of their own, with offsets, and with integers for bools.

glslang forgets that in `?:`, comparisons, constructors and the value of an assignment. The SPIR-V is then invalid, and
can crash a driver.
"""

from rendergraph.spirv.emitting import Emitter
from rendergraph.spirv.image_code import rewrite_code, value_types
from rendergraph.spirv.module import Instruction, Module
from rendergraph.spirv.spec import Op

_COMPOSITES = Op.TYPE_STRUCT, Op.TYPE_ARRAY
_ON_BOOLS = {
    **dict.fromkeys((Op.I_EQUAL, Op.LOGICAL_EQUAL), Op.LOGICAL_EQUAL),
    **dict.fromkeys((Op.I_NOT_EQUAL, Op.LOGICAL_NOT_EQUAL), Op.LOGICAL_NOT_EQUAL),
}


def mend_constructors(module: Module) -> None:
    """glslang takes such an integer apart, by an instruction with no type, and constructs the bool from its part."""
    integers = {i.args[0]: i.args[1] for i in module.code() if i.op == Op.COMPOSITE_EXTRACT and i.args[2:] == [0]}

    def edit(out: Emitter, i: Instruction) -> None:
        if i.op == Op.COMPOSITE_CONSTRUCT and i.args[-1] in integers:
            zero = out.constant(Op.CONSTANT_NULL, module.declare_type(Op.TYPE_INT, 32, 0))
            out.code.append(Instruction(Op.I_NOT_EQUAL, [*i.args[:2], integers[i.args[-1]], zero]))
        elif i.op != Op.COMPOSITE_EXTRACT or i.args[0] not in integers:
            out.code.append(i)

    if integers:
        rewrite_code(module, edit)


def mend_mixed_types(module: Module) -> None:
    types = value_types(module)

    def edit(out: Emitter, i: Instruction) -> None:
        if i.op == Op.STORE and types[i.args[1]].op in _COMPOSITES:
            i.args[1] = _converted(out, i.args[1], types[i.args[1]].result, types[i.args[0]].args[2])
        elif i.op in _ON_BOOLS and (bools := i.args[0]) in (types[each].result for each in i.args[2:]):
            i.op = _ON_BOOLS[i.op]
            i.args[2:] = [_converted(out, each, types[each].result, bools) for each in i.args[2:]]
        elif i.op == Op.COMPOSITE_EXTRACT and (held := _part(module, types[i.args[2]], i.args[3:])) != i.args[0]:
            i.op, i.args[2:] = Op.COPY_OBJECT, [_converted(out, out.value(i.op, held, *i.args[2:]), held, i.args[0])]
        elif i.op == Op.VECTOR_EXTRACT_DYNAMIC:  # of bools that were just made from integers, perhaps
            types[i.args[1]] = module.element(types[i.args[2]])
            i.args[0] = types[i.args[1]].result
        out.code.append(i)

    rewrite_code(module, edit)


def _converted(out: Emitter, value: int, given: int, wanted: int) -> int:
    if given == wanted:
        return value
    module, old, new = out.module, out.module.globals[given], out.module.globals[wanted]
    if old.op not in _COMPOSITES:
        return out.value(Op.I_NOT_EQUAL, wanted, value, out.constant(Op.CONSTANT_NULL, given))
    parts = []
    for at in range(len(old.args) - 1 if old.op == Op.TYPE_STRUCT else module.constant(old.args[2])):
        part = _part(module, old, [at])
        parts.append(_converted(out, out.value(Op.COMPOSITE_EXTRACT, part, value, at), part, _part(module, new, [at])))
    return out.value(Op.COMPOSITE_CONSTRUCT, wanted, *parts)


def _part(module: Module, type_: Instruction, indices: list[int]) -> int:
    """The type that they lead to."""
    for index in indices:
        type_ = module.globals[type_.args[1 + index if type_.op == Op.TYPE_STRUCT else 1]]
    return type_.result
