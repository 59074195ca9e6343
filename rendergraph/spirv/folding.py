"""Works out the operations on integers and bools that compilers leave until specialisation constants are known."""

import operator
from collections.abc import Callable

from rendergraph.spirv.module import Instruction, Module, UnsupportedError
from rendergraph.spirv.spec import Op


def _quotient(a: int, b: int) -> int:
    return abs(a) // abs(b) * (-1 if (a < 0) != (b < 0) else 1)


# By opcode, for operands that are read as unsigned and as signed.
_UNSIGNED: dict[int, Callable[..., int]] = {
    113: operator.pos,
    128: operator.add,
    130: operator.sub,
    132: operator.mul,
    134: operator.floordiv,
    137: operator.mod,
    164: operator.eq,
    165: operator.ne,
    166: operator.or_,
    167: operator.and_,
    168: operator.not_,
    170: operator.eq,
    171: operator.ne,
    172: operator.gt,
    174: operator.ge,
    176: operator.lt,
    178: operator.le,
    194: operator.rshift,
    196: lambda a, b: a << min(b, 64),
    197: operator.or_,
    198: operator.xor,
    199: operator.and_,
    200: operator.invert,
}
_SIGNED: dict[int, Callable[..., int]] = {
    114: operator.pos,
    126: operator.neg,
    135: _quotient,
    138: lambda a, b: a - b * _quotient(a, b),
    139: operator.mod,
    173: operator.gt,
    175: operator.ge,
    177: operator.lt,
    179: operator.le,
    195: lambda a, b: a >> b % 2**32,
}
_BOOLS = {Op.CONSTANT_FALSE: 0, Op.CONSTANT_TRUE: 1}


def fold(module: Module, i: Instruction) -> None:
    """Turn an OpSpecConstantOp into a constant. What is left, such as arithmetic on floats, is the driver's to do."""
    type_id, id_, op, *operands = i.args
    if result := _evaluate(module, module.globals[type_id], op, operands):
        i.op, i.args = result.op, [type_id, id_, *result.args[2:]]
    if i.op == Op.CONSTANT_COMPOSITE:  # its parts may be new, and must come before it
        ids = list(module.globals)
        for later in [each for each in ids[ids.index(id_) :] if each not in i.args[2:]]:
            module.globals[later] = module.globals.pop(later)


def _evaluate(module: Module, type_: Instruction, op: int, operands: list[int]) -> Instruction | None:
    count = {Op.COMPOSITE_EXTRACT: 1, Op.COMPOSITE_INSERT: 2, Op.VECTOR_SHUFFLE: 2}.get(op, len(operands))
    values, indices = [module.globals[id_] for id_ in operands[:count]], operands[count:]
    if not all(Op.CONSTANT_TRUE <= value.op <= Op.CONSTANT_COMPOSITE for value in values):
        return None
    if op == Op.COMPOSITE_EXTRACT and len(indices) == 1:
        return module.globals[values[0].args[2 + indices[0]]]
    if op == Op.VECTOR_SHUFFLE:
        parts = values[0].args[2:] + values[1].args[2:]
        return Instruction(Op.CONSTANT_COMPOSITE, [0, 0, *(parts[index % len(parts)] for index in indices)])
    if op == Op.SELECT and values[0].op in _BOOLS:
        return values[2 - _BOOLS[values[0].op]]
    if op not in _UNSIGNED and op not in _SIGNED:
        return None
    if type_.op != Op.TYPE_VECTOR:
        return _scalar(module, type_, op, values)
    columns = zip(*([module.globals[part] for part in value.args[2:]] for value in values), strict=True)
    scalars = [_scalar(module, module.element(type_), op, list(column)) for column in columns]
    parts = [module.declare(scalar.op, type_.args[1], *scalar.args[2:]) for scalar in scalars]
    return Instruction(Op.CONSTANT_COMPOSITE, [0, 0, *parts])


def _scalar(module: Module, type_: Instruction, op: int, values: list[Instruction]) -> Instruction:
    try:
        number = (_SIGNED | _UNSIGNED)[op](*(_number(module, value, signed=op in _SIGNED) for value in values))
    except ZeroDivisionError:
        raise UnsupportedError("it divides by a specialisation constant that is 0. Give it another value.") from None
    except TypeError:
        raise ValueError(f"opcode {op} has the wrong number of operands") from None
    if type_.op == Op.TYPE_BOOL:
        return Instruction(Op.CONSTANT_TRUE if number else Op.CONSTANT_FALSE, [0, 0])
    number = _wrapped(number, type_.args[1], signed=bool(type_.args[2]))
    return Instruction(Op.CONSTANT, [0, 0, *(number >> at & 0xFFFFFFFF for at in range(0, type_.args[1], 32))])


def _number(module: Module, constant: Instruction, *, signed: bool) -> int:
    if constant.op in _BOOLS:
        return _BOOLS[constant.op]
    bits = sum(word << 32 * at for at, word in enumerate(constant.args[2:]))
    return _wrapped(bits, module.globals[constant.args[0]].args[1], signed=signed)


def _wrapped(number: int, width: int, *, signed: bool) -> int:
    half = signed << width - 1
    return (number + half) % (1 << width) - half
