"""HLSL's operators and intrinsics as Microsoft's reference defines them, written in numpy."""

import operator
import os

import numpy as np
from spirv.hlsl_batch import SAMPLES, folded, make_case

f32, i32, u32 = np.float32, np.int32, np.uint32
POOLS = {
    "f": f32([-7.25, -2.5, -1.5, -1.25, -1, -0.5, 0, 0.25, 0.5, 1, 1.5, 2.5, 3.75, 6]),
    "nonzero": f32([-4, -2, -1, -0.5, 0.5, 1, 2, 4]),
    "positive": f32([0.125, 0.5, 1, 1.5, 2, 3, 10]),
    "natural": f32([0, 0.25, 0.5, 1, 1.5, 4]),
    "unit": f32([-1, -0.75, -0.25, 0, 0.5, 0.875, 1]),
    "small": f32([-1.25, -0.5, 0, 0.25, 1, 1.25]),
    "colour": f32([0, 0.2, 0.25, 0.5, 0.999, 1]),
    "ties": f32([-2.5, -1.5, -0.5, 0.5, 1.5, 2.5, 4.5, -4.5, 0.75, 8388609]),
    "edge": f32([np.nan, np.inf, -np.inf, 0, -1, 0.5, 3e38]),
    "i": i32([-(2**31), -1000, -7, -5, -1, 0, 1, 2, 5, 7, 255, 2**31 - 1]),
    "little": i32([-9, -7, -5, -2, -1, 0, 1, 2, 5, 7]),
    "divisor": i32([-4, -3, -2, 1, 2, 3, 4]),
    "count": i32([0, 1, 4, 31, 32, 33, 63]),
    "u": u32([0, 1, 2, 5, 12, 255, 0x12345678, 2**31, 2**32 - 2, 2**32 - 1]),
    "ulittle": u32([0, 1, 2, 5, 12, 255]),
    "udivisor": u32([1, 2, 3, 7, 2**31 + 1]),
    "halves": u32([0, 0x3C00, 0xC100, 0x7BFF, 0x3555, 0x7C00, 0xFC00, 0xABCD3C00]),
    "b": np.array([False, True]),
}
VECTORS, ALL = [(), (3,)], [(), (3,), (2, 3)]
SQUARE = [(), (3,), (2, 3), (2, 2)]
ROWS = []


def row(code, operands, reference, shapes=ALL, tolerance=0):
    """An operand is the name of a pool, with a shape of its own after a colon: "f:" is a scalar, "f:2x3" a matrix."""
    for shape in shapes:
        pools = []
        for name, colon, sizes in (operand.partition(":") for operand in operands.split()):
            pools.append((POOLS[name], tuple(int(n) for n in sizes.split("x") if n) if colon else shape))
        ROWS.append(make_case(code, shape, pools, reference, tolerance))


def near(code, operands, reference, shapes=ALL):
    row(code, operands, reference, shapes, tolerance=1e-3)


def once(code, operands, reference, tolerance=0):
    row(code, operands, reference, [()], tolerance)


def quotient(a, b):
    return (a - np.fmod(a, b)) // b


def each(function, dtype):
    return np.vectorize(lambda value: np.int64(function(int(value))).astype(dtype), otypes=[dtype])


def cases(constant):
    """RENDERGRAPH_FUZZ takes every row and sample. Otherwise 2x3 matrices, slow to compile, are only folded."""
    if os.environ.get("RENDERGRAPH_FUZZ"):
        return [folded(case, t) for case in ROWS for t in range(SAMPLES)] if constant else ROWS
    if constant:
        return [folded(case, t) for case in ROWS for t in ((0,) if case.shape else (0, 2))]
    return [case for case in ROWS if case.shape != (2, 3)]


# Operators

for sign, function in {"+": np.add, "-": np.subtract, "*": np.multiply}.items():
    row(f"a {sign} b", "f f", function, SQUARE)
    row(f"a {sign} b", "i i", function)
    row(f"a {sign} b", "u u", function, VECTORS)
    row(f"a {sign} b", "f: f", function, ALL[1:])
    row(f"a {sign} b", "little f:", function)
    row(f"a {sign} b", "b b", lambda a, b, f=function: f(i32(a), i32(b)), VECTORS)
    row(f"F x = a; x {sign}= b; x", "f f", function, SQUARE)
    row(f"I x = a; x {sign}= b; x", "little f", lambda a, b, f=function: i32(f(a, b)), VECTORS)
for code in ("a / b", "F x = a; x /= b; x"):
    near(code, "f nonzero", np.divide)
    near(code, "f nonzero:", np.divide, ALL[1:])
near("a / b", "f: nonzero", np.divide, ALL[1:])
row("a / b", "little divisor", quotient)
row("a / b", "u udivisor", np.floor_divide)
row("a / b", "little udivisor", lambda a, b: a.astype(u32) // b, VECTORS)
row("I x = a; x /= b; x", "little nonzero", lambda a, b: i32(a / b), VECTORS)
for code in ("a % b", "F x = a; x %= b; x", "fmod(a, b)"):
    row(code, "f nonzero", np.fmod)
    row(code, "f nonzero:", np.fmod, ALL[1:])
row("a % b", "little nonzero", np.fmod, VECTORS)
row("a % b", "f divisor", np.fmod, VECTORS, tolerance=1e-5)
row("a % b", "i divisor", np.fmod)
row("I x = a; x %= b; x", "little divisor:", np.fmod, VECTORS)
row("a % b", "u udivisor", np.fmod)
row("-a", "f", np.negative)
row("-a", "i", np.negative)
row("-a", "u", np.negative, VECTORS)
row("-a", "b", lambda a: -i32(a), VECTORS)
row("+a", "f", np.positive)
row("~a", "i", np.invert)
row("~a", "u", np.invert, VECTORS)
row("F x = a; F y = x++; x * 100 + y", "f", lambda a: a * 101 + 100)
row("I x = a; I y = --x; x * 100 + y", "little", lambda a: a * 101 - 101)
for sign, function in {"&": np.bitwise_and, "|": np.bitwise_or, "^": np.bitwise_xor}.items():
    row(f"a {sign} b", "i i", function)
    row(f"U x = a; x {sign}= b; x", "u u:", function, VECTORS)
    row(f"a {sign} b", "b b", function, VECTORS)
for sign, function in {"<<": np.left_shift, ">>": np.right_shift}.items():
    for pool in "iu":
        row(f"a {sign} b", f"{pool} count", lambda a, b, f=function: f(a, (b & 31).astype(a.dtype)), VECTORS)
    row(f"a {sign} b", "i ulittle:", lambda a, b, f=function: f(a, i32(b & 31)))
    row(f"U x = a; x {sign}= b; x", "u count:", lambda a, b, f=function: f(a, u32(b & 31)), VECTORS)
for sign, name in {"<": "lt", "<=": "le", ">": "gt", ">=": "ge", "==": "eq", "!=": "ne"}.items():
    function = getattr(operator, name)
    row(f"a {sign} b", "small small", function)
    row(f"a {sign} b", "edge edge", function, VECTORS)
    row(f"a {sign} b", "little little:", function, VECTORS)
    row(f"a {sign} b", "i u", lambda a, b, f=function: f(a.astype(u32), b), VECTORS)
    row(f"a {sign} b", "b b", function, VECTORS)
for pool in ("b", "small", "little"):
    row("!a", pool, np.logical_not)
    row("a && b", f"{pool} {pool}", np.logical_and)
    row("a || b", f"{pool} {pool}", np.logical_or)
    row("a ? b : c", f"{pool} f f", np.where)
row("a ? b : c", "b: f f", np.where, ALL[1:])
row("a ? b : c", "b little: f", np.where, VECTORS)
once("int x = 0; bool y = a && x++ == 0; x", "b", lambda a: 1)
once("int x = 0; bool y = a || x++ == 0; x", "b", lambda a: 1)
once("int x = 0; int y = a ? x++ : x++; x", "b", lambda a: 2)
once("(a, b)", "f f", lambda a, b: b)

# Casts and selection

row("(I)a", "f", i32)
row("(U)a", "natural", u32)
row("(F)a", "i", f32)
row("(F)a", "u", f32)
row("(F)a", "b", f32)
row("(U)a", "i", lambda a: a.astype(u32))
row("(B)a", "edge", lambda a: a != 0)
row("(B)a", "little", lambda a: a != 0)
once("(float2x2)a", "f:", lambda a: np.full((2, 2), a))
once("a", "f:", lambda a: np.full((2, 3), a))
once("(float2x2)a", "f:3x4", lambda a: a[:2, :2])
once("(float2x2)a", "f:4", lambda a: a.reshape(2, 2))
once("(float4)a", "f:2x2", lambda a: a.ravel())
once("(float2)a + (float)a", "f:4", lambda a: a[:2] + a[0])
once("a + b", "f:4 f:2", lambda a, b: a[:2] + b)
once("float2x3(a, b)", "f:3 f:3", lambda a, b: np.array([a, b]))
once("float2x3 x = { a, b }; x", "f:3 f:3", lambda a, b: np.array([a, b]))
once("float3(a._m01, a._23, a[1][0])", "f:2x3", lambda a: a[[0, 1, 1], [1, 2, 0]])
once("a._m00_m11_m02", "f:2x3", lambda a: a[[0, 1, 0], [0, 1, 2]])
once("a._12_22", "f:2x3", lambda a: a[:, 1])
once("float2x2 x = a; x._m01_m10 = b; x", "f:2x2 f:2", lambda a, b: f32([[a[0, 0], b[0]], [b[1], a[1, 1]]]))
once("a.wzx + a.rrg + b.xxx", "f:4 f:", lambda a, b: a[[3, 2, 0]] + a[[0, 0, 1]] + b)

# Intrinsics of each component

for name, function in {"abs": np.abs, "ceil": np.ceil, "floor": np.floor, "trunc": np.trunc}.items():
    row(f"{name}(a)", "f", function)
row("abs(a)", "little", np.abs)
row("abs(a)", "u", np.abs, VECTORS)
row("round(a)", "ties", np.rint)
row("frac(a)", "f", lambda a: a - np.floor(a))
row("saturate(a)", "f", lambda a: np.clip(a, 0, 1))
row("saturate(a)", "edge", lambda a: np.fmin(np.fmax(a, 0), 1), VECTORS)
row("sign(a)", "f", lambda a: i32(np.sign(a)))
row("sign(a)", "i", np.sign)
row("sign(a)", "u", lambda a: i32(a > 0), VECTORS)
row("(F)(sign(a) / 2)", "f", lambda a: a * 0, VECTORS)
for name, pool, function in [
    *((name, "small", getattr(np, name)) for name in ("sin", "cos", "tan", "sinh", "cosh", "tanh", "exp", "exp2")),
    *((name, "positive", getattr(np, name)) for name in ("log", "log2", "log10", "sqrt")),
    *((name, "f", getattr(np, name)) for name in ("degrees", "radians")),
    ("asin", "unit", np.arcsin),
    ("acos", "unit", np.arccos),
    ("atan", "f", np.arctan),
    ("rsqrt", "positive", lambda a: a**-0.5),
    ("rcp", "nonzero", np.reciprocal),
]:
    near(f"{name}(a)", pool, function)
for name in ("isnan", "isinf", "isfinite"):
    row(f"{name}(a)", "edge", getattr(np, name))
near("sqrt(a)", "ulittle", lambda a: np.sqrt(f32(a)), VECTORS)
near("rcp(a)", "divisor", lambda a: 1 / a, VECTORS)
for name, function in {"sqrt": np.sqrt, "log2": np.log2, "sin": np.sin, "ceil": np.ceil, "rcp": np.reciprocal}.items():
    near(f"{name}(max(a, 2u))", "ulittle", lambda a, f=function: f(f32(np.maximum(a, 2))), [()])
once("length(int2(a, b))", "little little", lambda a, b: f32(np.hypot(a, b)), 1e-3)
once("normalize(int2(a, b))", "divisor little", lambda a, b: f32([a, b]) / np.hypot(a, b), 1e-3)
once("sqrt(dot(a, a))", "little:2", np.linalg.norm, 1e-3)
once("exp2(vector<int, 02>(a, b))", "little little", lambda a, b: np.exp2(f32([a, b])), 1e-3)  # a type that is not read
once("saturate(bool2(a, b))", "b b", lambda a, b: f32([a, b]))
once("abs(bool2(a, b))", "b b", lambda a, b: i32([a, b]))
once("f16tof32(max(a, 0x3C00))", "little", lambda a: f32(1))
near("atan2(a, b)", "f nonzero", np.arctan2)
near("atan2(a, b)", "nonzero small", np.arctan2, VECTORS)
near("pow(a, b)", "positive small", np.power)
near("pow(a, b)", "natural positive:", np.power, VECTORS)
near("pow(a, b)", "positive divisor", np.power, VECTORS)
near("ldexp(a, b)", "f small", lambda a, b: a * 2**b)
near("ldexp(a, b)", "f little:", lambda a, b: a * 2.0**b, VECTORS)
for name, function in {"min": np.fmin, "max": np.fmax}.items():
    for operands in ("f f", "i i", "u u", "f little:"):
        row(f"{name}(a, b)", operands, function)
    row(f"{name}(a, b)", "edge edge", function, VECTORS)
    row(f"{name}(a, b)", "little f", function, VECTORS)
for operands in ("f f f", "i little little", "u ulittle u", "f unit: positive:"):
    row("clamp(a, b, c)", operands, lambda a, b, c: np.minimum(np.maximum(a, b), c))
row("step(a, b)", "small small", lambda a, b: f32(b >= a))
row("step(a, b)", "small: small", lambda a, b: f32(b >= a), ALL[1:])
for operands in ("f f small", "f f small:", "little little small", "f f b"):
    near("lerp(a, b, c)", operands, lambda a, b, c: a + c * (b - a), ALL if operands == "f f small" else VECTORS)


def smoothstep(low, high, x):
    t = np.clip((x - low) / (high - low), 0, 1)
    return t * t * (3 - 2 * t)


near("smoothstep(a, a + b, c)", "small nonzero f", lambda a, b, c: smoothstep(a, a + b, c))
for operands in ("f f f", "little little little", "u u u"):
    row("mad(a, b, c)", operands, lambda a, b, c: a * b + c)
row("F x; F y = modf(a, x); x * 100 + y", "f", lambda a: np.trunc(a) * 100 + np.modf(a)[0])
row("I x; F y = modf(a, x); x * 100 + y", "f", lambda a: np.trunc(a) * 100 + np.modf(a)[0], VECTORS)
row("F x; F y = frexp(a, x); x * 100 + y", "f", lambda a: np.frexp(a)[1] * 100 + np.frexp(a)[0])
near("F x, y; sincos(a, x, y); x * 3 + y", "small", lambda a: np.sin(a) * 3 + np.cos(a))
row("F x = a, y; sincos(x, x, y); y > 0", "f", lambda a: np.cos(a) > 0, VECTORS)

# Bits

row("asuint(a)", "f", lambda a: a.view(u32))
row("asint(a)", "f", lambda a: a.view(i32))
row("asuint(a)", "i", lambda a: a.view(u32), VECTORS)
row("asint(a)", "u", lambda a: a.view(i32), VECTORS)
row("asfloat(a)", "f", lambda a: a, VECTORS)
row("asfloat(a + 0x40000000)", "little", lambda a: (a + 0x40000000).view(f32))
row("asfloat(a + 0x40000000u)", "ulittle", lambda a: (a + 0x40000000).view(f32), VECTORS)
row("countbits(a)", "u", each(int.bit_count, u32), VECTORS)
row("countbits(a)", "i", each(lambda a: (a % 2**32).bit_count(), u32), VECTORS)
row("reversebits(a)", "u", each(lambda a: int(f"{a:032b}"[::-1], 2), u32), VECTORS)
for pool, dtype in {"i": i32, "u": u32}.items():
    row("firstbitlow(a)", pool, each(lambda a: (a & -a).bit_length() - 1, dtype), VECTORS)
    row("firstbithigh(a)", pool, each(lambda a: max(a, ~a).bit_length() - 1, dtype), VECTORS)
row("f32tof16(a)", "f", lambda a: u32(np.float16(a).view("u2")), VECTORS)
row("f16tof32(a)", "halves", lambda a: f32(a.astype("u2").view("f2")), VECTORS)
once("D3DCOLORtoUBYTE4(a)", "colour:4", lambda a: i32(a[[2, 1, 0, 3]] * f32(255.001953)))
once("uint x, y; asuint((double)a, x, y); uint2(x, y)", "f", lambda a: np.float64([a]).view(u32))
once("(float)asdouble(a, b + 0x40000000u)", "ulittle ulittle", lambda a, b: u32([a, b + 2**30]).view("f8")[0], 1e-6)
row("(F)fma((double)a, (double)b, (double)c)", "f: f: f:", lambda a, b, c: a * b + c, [()])


def msad4(reference, source, sums):
    wanted, found = i32(u32([reference]).view("u1")), i32(source.view("u1"))
    return sums + u32([np.abs(found[k : k + 4] - wanted)[wanted != 0].sum() for k in range(4)])


once("msad4(a, b, c)", "u: u:2 ulittle:4", msad4)

# Whole vectors and matrices

for pool in ("b", "small", "little", "ulittle"):
    row("all(a)", pool, np.all)
    row("any(a)", pool, np.any)
row("all(a == a * b)", "small natural:", lambda a, b: np.all(a == a * b))
row("any(a > b)", "small f:", lambda a, b: np.any(a > b))
for operands in ("f f", "little little", "ulittle ulittle", "little f"):
    row("dot(a, b)", operands, np.dot, VECTORS)
once("dot(a, b)", "f:3 f:", lambda a, b: a.sum() * b)
once("cross(a, b)", "f:3 f:3", np.cross)
once("cross(a, b)", "little:3 little:3", lambda a, b: f32(np.cross(a, b)))
near("length(a)", "f", np.linalg.norm, VECTORS)
near("distance(a, b)", "f f", lambda a, b: np.linalg.norm(a - b), VECTORS)
near("normalize(a)", "nonzero", lambda a: a / np.linalg.norm(a), VECTORS)
near("reflect(a, b)", "f small", lambda i, n: i - 2 * n * np.dot(i, n), VECTORS)
row("faceforward(a, b, c)", "f nonzero:3 positive:3", lambda n, i, g: n if np.dot(i, g) < 0 else -n, [(3,)])


def refract(i, n, eta):
    k = 1 - eta * eta * (1 - np.dot(n, i) ** 2)
    return i * 0 if k < 0 else eta * i - (eta * np.dot(n, i) + np.sqrt(k)) * n


near("refract(a, b, c)", "unit unit positive:", refract, [(3,)])
once("dst(a, b)", "f:4 f:4", lambda a, b: f32([1, a[1] * b[1], a[2], b[3]]))
once("lit(a, b, c)", "unit unit positive", lambda d, h, m: f32([1, max(d, 0), 0 if min(d, h) < 0 else h**m, 1]), 1e-3)
for size in ("2x2", "3x3", "4x4"):
    once("determinant(a)", f"small:{size}", np.linalg.det, 1e-4)
for operand in ("f:2x3", "f:4x4", "little:3x2", "b:2x3"):
    once("transpose(a)", operand, np.transpose)
for left, right in [("", ""), ("", "3"), ("", "2x3"), ("3", ""), ("2x3", ""), ("3", "3"), ("2", "2x3"), ("2x3", "3")]:
    for pool in ("f", "little"):
        once("mul(a, b)", f"{pool}:{left} {pool}:{right}", np.dot)
for operands in (
    "f:2x3 f:3x4",
    "f:3x3 f:3x3",
    "little:2x3 little:3x2",
    "f:3x3 little:3",
    "little: f:2",
    "little:2 f:2",
):
    once("mul(a, b)", operands, np.dot)
once("mul(a, b)", "f:3 f:4x4", lambda a, b: a @ b[:3])
once("mul(a, b)", "f:4x4 f:3", lambda a, b: a[:, :3] @ b)
once("mul(a, b)", "f:4 f:3x3", lambda a, b: a[:3] @ b)
