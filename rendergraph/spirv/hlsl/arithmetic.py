"""Corrections to compiled HLSL: what the text cannot express, and what can still be mended in a shader baked without
the corrections to its text."""

from collections.abc import Iterator

from rendergraph.spirv.declarations import Declarations
from rendergraph.spirv.module import Instruction, Module, text
from rendergraph.spirv.spec import Op

_GLSLANG = (8, 13)  # SPIR-V's numbers for it and for shaderc
_S_DIV, _S_REM, _S_MOD, _F_REM, _F_MOD, _F_ORD_LESS_THAN, _BITWISE_AND = 135, 138, 139, 140, 141, 184, 199
_SHIFTS = (194, 195, 196)
_LOGICAL_NOT, _F_ORD_EQUAL = 168, 180
_FLOAT_ONE = {16: 0x3C00, 32: 0x3F800000, 64: 0x3FF << 52}
_POW, _F_MIN, _FMA = 26, 37, 50
# In GLSL.std.450: Round may round a half either way, and FMin, FMax and FClamp may give back a NaN.
_DEFINITE = {1: 2, _F_MIN: 79, 40: 80, 43: 81}


def correct_arithmetic(module: Module, declarations: Declarations) -> None:
    imports = (i for i in module.preamble if i.op == Op.EXT_INST_IMPORT)
    standard = next((i.args[0] for i in imports if text(i.args[1:]) == "GLSL.std.450"), None)
    values = {i.args[1]: i for i in module.code() if _makes_value(module, i)}
    from_glslang = module.generator >> 16 in _GLSLANG
    if from_glslang and declarations.uncorrected_lit and standard:
        _mend_lit(values, standard)

    def corrected(i: Instruction) -> Iterator[Instruction]:
        if i.op == Op.EXT_INST and i.args[2] == standard:
            i.args[3] = _DEFINITE.get(i.args[3], i.args[3])
            if i.args[3] == _FMA and _scalar(module, i.args[0]).op == Op.TYPE_INT:  # Slang's `mad`
                type_, result, product = *i.args[:2], module.new_id()
                yield Instruction(Op.I_MUL, [type_, product, *i.args[4:6]])
                i.op, i.args = Op.I_ADD, [type_, result, product, i.args[6]]
        elif i.op == _LOGICAL_NOT and _scalar(module, i.args[0]).op != Op.TYPE_BOOL:
            yield _not_of_numbers(module, i)
        elif i.op == _F_MOD and from_glslang:
            i.op = _F_REM
        elif i.op == _S_REM or (i.op == _S_MOD and from_glslang):
            yield from _remainder(module, i)
        elif i.op in _SHIFTS and i.args[3] in values and values[i.args[3]].op != _BITWISE_AND:
            yield _mask_count(module, i, values[i.args[3]].args[0])
        elif i.op == Op.ARRAY_LENGTH and from_glslang and module.name(i.args[2]) in declarations.untyped:
            type_, result, length = *i.args[:2], module.new_id()
            yield Instruction(i.op, [type_, length, *i.args[2:]])
            i.op, i.args = Op.I_MUL, [type_, result, length, module.declare(Op.CONSTANT, type_, 4)]
        yield i

    for body in module.functions.values():
        body[:] = [new for i in body for new in corrected(i)]


def _makes_value(module: Module, i: Instruction) -> bool:
    type_ = module.globals.get(i.args[0]) if len(i.args) > 1 else None
    return type_ is not None and Op.TYPE_BOOL <= type_.op <= Op.TYPE_VECTOR


def _remainder(module: Module, i: Instruction) -> Iterator[Instruction]:
    """Vulkan leaves both of its integer remainders undefined for a negative operand."""
    type_, result, dividend, divisor = i.args
    quotient, product = module.new_id(), module.new_id()
    yield Instruction(_S_DIV, [type_, quotient, dividend, divisor])
    yield Instruction(Op.I_MUL, [type_, product, quotient, divisor])
    i.op, i.args = Op.I_SUB, [type_, result, dividend, product]


def _scalar(module: Module, type_id: int) -> Instruction:
    type_ = module.globals[type_id]
    return module.element(type_) if type_.op == Op.TYPE_VECTOR else type_


def _filled(module: Module, type_id: int, bits: int) -> int:
    """A constant with these bits in each component."""
    type_, scalar = module.globals[type_id], _scalar(module, type_id)
    constant = module.declare(Op.CONSTANT, scalar.result, *(bits & 0xFFFFFFFF, bits >> 32)[: 1 + scalar.args[1] // 64])
    if type_.op != Op.TYPE_VECTOR:
        return constant
    return module.declare(Op.CONSTANT_COMPOSITE, type_id, *[constant] * type_.args[2])


def _not_of_numbers(module: Module, i: Instruction) -> Instruction:
    """Slang applies `!` to a vector of numbers as it is, and takes the result for numbers too."""
    type_, result, operand = i.args
    shape, scalar, truth = module.globals[type_], _scalar(module, type_), module.declare_type(Op.TYPE_BOOL)
    if shape.op == Op.TYPE_VECTOR:
        truth = module.declare_type(Op.TYPE_VECTOR, truth, shape.args[2])
    compare, one = (Op.I_EQUAL, 1) if scalar.op == Op.TYPE_INT else (_F_ORD_EQUAL, _FLOAT_ONE[scalar.args[1]])
    zero, is_zero = _filled(module, type_, 0), module.new_id()
    i.op, i.args = Op.SELECT, [type_, result, is_zero, _filled(module, type_, one), zero]
    return Instruction(compare, [truth, is_zero, operand, zero])


def _mask_count(module: Module, shift: Instruction, count_type: int) -> Instruction:
    mask = _filled(module, count_type, max(_scalar(module, shift.args[0]).args[1] - 1, 0))
    masked = Instruction(_BITWISE_AND, [count_type, module.new_id(), shift.args[3], mask])
    shift.args[3] = masked.args[1]
    return masked


def _mend_lit(values: dict[int, Instruction], standard: int) -> None:
    """glslang's specular term is `min(l, h) < 0 ? 0 : h * m`, where it should have a power."""

    def operand(i: Instruction | None, index: int, op: int) -> Instruction | None:
        found = values.get(i.args[index]) if i else None
        return found if found and found.op == op else None

    for select in (i for i in values.values() if i.op == Op.SELECT):
        less, product = operand(select, 2, _F_ORD_LESS_THAN), operand(select, 4, Op.F_MUL)
        least = operand(less, 2, Op.EXT_INST)
        if less and product and least and least.args[3] == _F_MIN and less.args[3] == select.args[3]:
            product.op, product.args = Op.EXT_INST, [*product.args[:2], standard, _POW, *product.args[2:]]
