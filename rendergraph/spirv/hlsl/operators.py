"""The type of each operator's result, and a formula for it where a compiler would get it wrong."""

from rendergraph.spirv.hlsl.datatypes import Container, DataType, Namespace, Numeric, common, matrix_swizzle
from rendergraph.spirv.hlsl.formulas import Formula, by_rows

Meaning = tuple[Numeric | None, Formula | None]
_COMPARISONS = {"<", "<=", ">", ">=", "==", "!="}
# glslang folds these as if NaN were equal to itself, and to anything that it is not less or greater than.
_WITH_NAN = {
    "<=": "!(a > b || isnan(a) || isnan(b))",
    ">=": "!(a < b || isnan(a) || isnan(b))",
    "==": "!(a < b || a > b || isnan(a) || isnan(b))",
    "!=": "a < b || a > b || isnan(a) || isnan(b)",
}


def unary(sign: str, operand: Numeric) -> Meaning:
    result = operand.of("bool") if sign == "!" else operand.at_least("int") if operand.scalar == "bool" else operand
    if result.is_matrix and not result.is_float:
        return result, by_rows(f"{sign}a", [operand], result)
    return result, Formula(f"{sign}a", [result]) if result != operand and (operand.shape or sign != "!") else None


def binary(sign: str, left: Numeric, right: Numeric, *, constant: bool) -> Meaning:
    both = common([left, right])
    if both is None:
        return None, None
    if sign in ("&&", "||"):
        both = both.of("bool")
    elif sign in ("<<", ">>"):
        both = both.of(left.scalar)
    if both.scalar == "bool" and sign not in ("&&", "||", "==", "!=", "&", "|", "^"):
        both = both.of("int")
    result = both.of("bool") if sign in _COMPARISONS else both
    plain = f"a {sign} b"
    is_cut = any(each.shape not in ((), both.shape) for each in (left, right))
    if both.is_matrix:  # glslang takes `*` for the matrix product, and has few other operators for matrices
        is_sound = result.is_float and not is_cut and sign in "+-*/" and not (sign == "*" and left.shape == right.shape)
        return result, None if is_sound else by_rows(plain, [both, both], result)
    if sign == "%" and both.is_float and constant:  # glslang folds it to the dividend
        return result, Formula("a - b * trunc(a / b)", [both, both])
    if sign == "%" and not (both.is_float or both.is_unsigned or constant):  # glslang gives it the divisor's sign
        return result, Formula("a - b * (a / b)", [both, both])
    if sign in _COMPARISONS and constant and both.shape:  # glslang folds the first component alone
        return result, by_rows(plain, [both, both], result)
    if sign in _WITH_NAN and constant and both.is_float:
        return result, Formula(_WITH_NAN[sign], [both, both])
    if is_cut or (sign in _COMPARISONS and left.scalar == right.scalar != both.scalar):  # Slang converts neither
        return result, Formula(plain, [both, both])
    return result, None


def compound(sign: str, target: Numeric, value: Numeric) -> bool:
    """Whether `target sign= value` must be written out. Both compilers convert the value first, not the result."""
    result, formula = binary(sign, target, value, constant=False)
    return result is not None and (formula is not None or (result.scalar != target.scalar and not target.is_float))


def conditional(condition: Numeric, yes: Numeric, no: Numeric, *, constant: bool) -> Meaning:
    values, everything = common([yes, no]), common([condition, yes, no])
    if values is None or everything is None:
        return None, None
    result = everything.of(values.scalar)
    if condition.is_matrix or (condition.shape and constant):  # Slang crashes as it folds a vector's
        return result, by_rows("a ? b : c", [result.of(condition.scalar), result, result], result)
    return result, None


def cast(result: Numeric, operand: Numeric) -> Formula | None:
    if result.is_matrix and operand.is_matrix and result.scalar != operand.scalar:
        return by_rows(f"({Numeric(result.scalar, result.shape[1:])})(a)", [operand], result)
    if result.is_matrix and not operand.shape and result.scalar != operand.scalar:  # glslang would not convert it
        return Formula(f"({result})a", [Numeric(result.scalar)])
    # Slang cuts only some operands down, and takes `(T)(a)[0]` for `((T)a)[0]`.
    if operand.shape and not result.shape:
        return Formula(f"({result})(a{'[0]' * len(operand.shape)})", [operand])
    if len(result.shape) == len(operand.shape) == 1 and result.shape < operand.shape:
        return Formula(f"({result})(a.{'xyz'[: result.shape[0]]})", [operand])
    return None


def filling(target: str, type_: DataType) -> str:
    """Slang's statements that set every number in `target` to `a`."""
    if isinstance(type_, Namespace):
        members = type_.variables.items()
        return " ".join(filling(f"{target}.{name}", each.type) for name, each in members if not each.static)
    if isinstance(type_, Container):
        i = f"i{target.count('[')}"
        return f"for (int {i} = 0; {i} < {target}.getCount(); {i}++) {{ {filling(f'{target}[{i}]', type_.element)} }}"
    return f"{target} = ({type_})a;"


def swizzle(matrix: Numeric, name: str, result: Numeric) -> Formula:
    """glslang can read several elements of a matrix only where they are a whole row."""
    return Formula(f"{result}({', '.join(f'a[{row}][{column}]' for row, column in matrix_swizzle(name))})", [matrix])
