"""The type of each intrinsic's result, and a formula for it where a compiler would get it wrong or lacks it."""

import re
from collections.abc import Sequence

from rendergraph.spirv.hlsl.datatypes import DataType, Numeric, common, numeric
from rendergraph.spirv.hlsl.formulas import Formula, by_rows, components
from rendergraph.spirv.hlsl.operators import Meaning


def _counts(*names: str) -> dict[str, int]:
    return {name: count for count, group in enumerate(names, 1) for name in group.split()}


# What works on each component, and how many operands it takes.
_OF_FLOATS = _counts(
    """acos asin atan ceil cos cosh ddx ddx_coarse ddx_fine ddy ddy_coarse ddy_fine degrees exp exp2 floor frac fwidth
    isfinite isinf isnan log log10 log2 radians rcp round rsqrt saturate sin sinh sqrt tan tanh trunc""",
    "atan2 fmod ldexp pow step",
    "fma lerp smoothstep",
)
_OF_ANY = _counts(
    "abs asfloat asint asuint countbits f16tof32 f32tof16 firstbithigh firstbitlow reversebits sign",
    "asdouble max min",
    "clamp mad",
)
_RESULTS = {
    **dict.fromkeys(("isfinite", "isinf", "isnan"), "bool"),
    **dict.fromkeys(("asint", "sign"), "int"),
    **dict.fromkeys(("asuint", "countbits", "f32tof16"), "uint"),
    **dict.fromkeys(("asfloat", "f16tof32"), "float"),
    "asdouble": "double",
}
_GEOMETRIC = _counts("length normalize", "cross distance reflect", "faceforward refract")
_OF_SCALARS = {
    "normalize": "a / abs(a)",
    "reflect": "a - 2 * b * (a * b)",
    "refract": "float k = 1 - c * c * (1 - a * b * a * b); k < 0 ? 0 : c * a - (c * a * b + sqrt(k)) * b",
    "faceforward": "b * c < 0 ? a : -a",
}
_MSAD4 = """uint4 windows = uint4(b.x, b.x >> 8 | b.y << 24, b.x >> 16 | b.y << 16, b.x >> 24 | b.y << 8);
    for (uint bit = 0; bit < 32; bit += 8) {
        int wanted = a >> bit & 255;
        if (wanted != 0) c += (uint4)abs((int4)(windows >> bit & 255) - wanted);
    }; c"""
# The result's type, the parameters' types and the formula.
_FIXED = {
    "lit": ("float4", "float float float", "float4(1, max(a, 0.0), a < 0 || b < 0 ? 0.0 : pow(b, c), 1)"),
    "dst": ("float4", "float4 float4", "float4(1, a.y * b.y, a.z, b.w)"),
    "msad4": ("uint4", "uint uint2 uint4", _MSAD4),
    "CheckAccessFullyMapped": ("bool", "uint", "true"),
    "D3DCOLORtoUBYTE4": ("int4", "float4", ""),
}
# HLSL 2021's spellings of the operators that it keeps for scalars.
_OPERATORS = {("and", 2): "a && b", ("or", 2): "a || b", ("select", 3): "a ? b : c"}
_OF_THE_FIRST = ("WaveRead", "WaveActiveSum", "WaveActiveM", "WaveActiveProduct", "WaveActiveBit", "WavePrefixSum")
# What glslang has each intrinsic of one operand for, and an operation that converts the rest, whatever their shape.
_FLOATS, _INTEGERS = ("float", "half", "min16float", "min10float"), ("int", "uint")
_LONE_OPERANDS = {
    name: (scalars, operation)
    for names, scalars, operation in (
        (" ".join(name for name, count in _OF_FLOATS.items() if count == 1), _FLOATS, "* 1.0"),
        ("length normalize f32tof16 clip determinant D3DCOLORtoUBYTE4", _FLOATS, "* 1.0"),
        ("f16tof32", ("uint",), "* 1u"),
        ("countbits firstbithigh firstbitlow reversebits", _INTEGERS, "* 1"),
        ("abs sign WaveActiveSum WaveActiveProduct WaveActiveMin WaveActiveMax", (*_FLOATS, *_INTEGERS), "* 1"),
        ("asfloat asint asuint WavePrefixSum WavePrefixProduct", (*_FLOATS, *_INTEGERS), "* 1"),
        ("WaveActiveAllTrue WaveActiveAnyTrue WaveActiveBallot", ("bool",), "!= 0"),
        ("WaveActiveCountBits WavePrefixCountBits", ("bool",), "!= 0"),
    )
    for name in names.split()
}


def with_converted_operand(name: str, text: str, type_: DataType) -> str | None:
    """Where a lone operand needs converting and is itself a call, glslang takes that call's operands for its own.

    Constructors, `texture[at]` and `scalar.xx` are calls to it. An operator is not, and needs no known type.
    """
    if name not in _LONE_OPERANDS or not re.search(r"[(\[]|\. [xr]", text):
        return None
    scalars, operation = _LONE_OPERANDS[name]
    if isinstance(type_, Numeric) and type_.scalar in scalars:
        return None
    return f"{name}((+ {text}) {operation})"  # without the sign, it reads `(vector<int, 2>(` as a cast


def call(name: str, types: Sequence[Numeric], *, constant: bool) -> Meaning:
    count, every = len(types), common(types)
    if name in _FIXED:
        result, parameters, code = _FIXED[name]
        fixed = list(filter(None, map(numeric, parameters.split())))
        return numeric(result), Formula(code, fixed) if code and len(fixed) == count else None
    if (name, count) == ("mul", 2):
        return _product(*types)
    if name.startswith((*_OF_THE_FIRST, "QuadRead", "EvaluateAttribute", "NonUniformResourceIndex")):
        return types[0], None
    if every is None:
        return None, None
    if _OF_FLOATS.get(name) == count:
        return _componentwise(name, types, every.floating(), constant)
    if _OF_ANY.get(name) == count:
        return _componentwise(name, types, every.at_least("int") if every.scalar == "bool" else every, constant)
    if _GEOMETRIC.get(name) == count and not every.is_matrix:
        every = every.floating()
        formula = Formula(_OF_SCALARS[name], [every] * count) if name in _OF_SCALARS and not every.shape else None
        if formula is None and not any(each.is_float for each in types[:2]):
            # Slang takes no bools, and its cross of integers is not valid SPIR-V.
            floats = [every, every, Numeric(every.scalar) if name == "refract" else every]
            formula = Formula(f"{name}({', '.join('abc'[:count])})", floats[:count])
        return Numeric(every.scalar) if name in ("length", "distance") else every, formula
    if (name, count) in _OPERATORS:
        chosen = common(types[1:]) if name == "select" else Numeric("bool")
        return chosen and every.of(chosen.scalar), Formula(_OPERATORS[name, count], types)
    return _other(name, types, every, constant)


def _componentwise(name: str, types: Sequence[Numeric], every: Numeric, constant: bool) -> Meaning:
    result, parameters = every.of(_RESULTS.get(name, every.scalar)), [every] * len(types)
    plain = f"{name}({', '.join('abc'[: len(types)])})"
    if every.is_matrix:
        return result, by_rows(plain, parameters, result)
    code, is_cut = None, any(len(each.shape) == 1 and each.shape > every.shape for each in types)
    if name == "ldexp":
        code = "a * exp2(b)"
    elif name == "fmod" and constant:
        code = "a % b"
    elif name == "sign":  # glslang's is a float, and negative for a large uint
        code = f"({result})(a > 0) - ({result})(a < 0)"
    elif name == "abs" and every.is_unsigned:
        code = "a"
    elif name == "mad" and not every.is_float:
        code = "a * b + c"
    elif name in ("asint", "asuint", "asfloat") and constant and result.is_float == every.is_float:
        code = f"({result})a"  # glslang folds the bits of another type
    elif name in ("min", "max") and constant and every.is_float:  # to fold NaN away, as happens at run time
        code = f"a {'<' if name == 'min' else '>'} b || isnan(b) ? a : b"
    elif not constant and every.is_float and len(types) == 3 and sum(each.is_float for each in types) == 1:
        code = plain  # glslang finds some mixes of integers and floats ambiguous
    elif all(each.scalar == "bool" for each in types) or is_cut:
        code = plain  # Slang neither converts bools nor cuts a vector down
    return result, Formula(code, parameters) if code else None


def _other(name: str, types: Sequence[Numeric], every: Numeric, constant: bool) -> Meaning:
    first, parts = types[0], components(every)
    match name, len(types):
        case ("all" | "any", 1):
            is_sound = len(first.shape) == 1 and not constant
            code = (" && " if name == "all" else " || ").join(f"(bool)(a{part})" for part in parts)
            return Numeric("bool"), None if is_sound else Formula(code, types)
        case ("dot", 2):
            code = " + ".join(f"a{part} * b{part}" for part in parts)
            every = every.at_least("int")
            return Numeric(every.scalar), None if every.is_float else Formula(code, [every, every])
        case ("determinant", 1):
            return Numeric(every.floating().scalar), None
        case ("transpose", 1) if first.is_matrix:
            result = Numeric(first.scalar, first.shape[::-1])
            code = ", ".join(f"a{part[3:]}{part[:3]}" for part in components(result))
            return result, None if first.is_float else Formula(f"{result}({code})", types)
        case ("clip", 1) if first.is_matrix:
            return None, Formula("".join(f"clip(a[{row}]);" for row in range(first.shape[0])), types)
        case ("sincos", 3):  # glslang reads the angle again after it has stored the sine
            return None, Formula("b = sin(a); c = cos(a);", [first.floating(), *types[1:]], written="bc")
        case ("modf" | "frexp", 2):
            return first.floating(), _split(name, first.floating(), types[1])
    return None, None


def _split(name: str, value: Numeric, part: Numeric) -> Formula | None:
    """The second operand may be of either kind. For frexp, glslang needs a float there and Slang an int."""
    if name == "modf":
        code = f"b = ({part})trunc(a); a - trunc(a)"
        return None if value == part and not value.is_matrix else Formula(code, [value, part], written="b")
    if value.scalar != "float":
        return None
    code = f"""{value.of("uint")} bits = asuint(a); {value} some = ({value})(a != 0);
        b = ({part})(some * (({value})(bits >> 23 & 255) - 126)); some * asfloat(bits & 0x807FFFFFu | 0x3F000000u)"""
    if value.is_matrix:
        return by_rows("frexp(a, b)", [value, part], value, written="b")
    return Formula(code, [value, part], written="b")


def _product(left: Numeric, right: Numeric) -> Meaning:
    scalar = left.at_least(right.scalar).scalar
    is_mixed = left.is_float != right.is_float  # for which glslang finds no overload, or several
    if not (left.shape and right.shape):
        return Numeric(scalar, left.shape or right.shape), Formula("a * b", [left, right]) if is_mixed else None
    inner = min(left.shape[-1], right.shape[0])
    result = Numeric(scalar, left.shape[:-1] + right.shape[1:])
    cut = [Numeric(scalar, (*left.shape[:-1], inner)), Numeric(scalar, (inner, *right.shape[1:]))]
    if not result.shape and (is_mixed or not result.is_float):
        return result, Formula("dot(a, b)", cut)
    return result, Formula("mul(a, b)", cut) if left.shape[-1] != right.shape[0] else None
