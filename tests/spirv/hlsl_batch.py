"""Evaluates many HLSL expressions in one compute shader, on values from a buffer and on constants."""

import re
import zlib
from dataclasses import dataclass, replace

import numpy as np

import rendergraph as rg

SAMPLES = 16
TYPES = {"float32": "float", "int32": "int", "uint32": "uint", "bool": "bool"}
_SCALARS = {"F": "float", "I": "int", "U": "uint", "B": "bool"}


@dataclass(frozen=True)
class Case:
    """`code` is an expression in a, b and c, perhaps after statements. F, I, U and B are types of the case's shape."""

    code: str
    shape: tuple
    operands: tuple  # for each operand, its values by sample
    expected: np.ndarray  # by sample
    tolerance: float
    constant: bool = False  # the operands are written out, so the compiler may fold them
    qualifier: str = ""  # its front end folds what is "const ", and its optimiser the rest

    def __str__(self):
        types = ", ".join(type_of(operand[0]) for operand in self.operands)
        return f"{self.code} [{self.qualifier}{'folded ' * self.constant}{types}]"


def make_case(code, shape, pools, reference, tolerance):
    """Each pool is (values, shape). All of its values turn up, in an order that depends only on the case."""
    rng = np.random.default_rng(zlib.crc32(f"{code}{shape}".encode()))
    operands = tuple(
        rng.permutation(np.resize(rng.permutation(values), SAMPLES * int(np.prod(own)))).reshape(SAMPLES, *own)
        for values, own in pools
    )
    with np.errstate(all="ignore"):
        expected = np.array([reference(*(operand[t] for operand in operands)) for t in range(SAMPLES)])
    expected = expected.astype({"float64": "f4", "int64": "i4"}.get(expected.dtype.name, expected.dtype))
    return Case(code, shape, operands, expected, tolerance)


def folded(case, sample):
    operands = tuple(operand[sample : sample + 1] for operand in case.operands)
    expected, qualifier = case.expected[sample : sample + 1], "" if sample % 3 == 2 else "const "
    return replace(case, operands=operands, expected=expected, constant=True, qualifier=qualifier)


def needs_slang(case):
    """glslc has no matrices of integers or bools, and cannot take a double apart."""
    values = [case.expected[0], *(operand[0] for operand in case.operands)]
    odd = any(value.ndim == 2 and value.dtype.kind != "f" for value in values)
    compares_matrices = len(case.shape) == 2 and re.match(r"(all|any)\(a [=>]", case.code)
    return odd or bool(compares_matrices) or "asuint((double)" in case.code


def type_of(value):
    return TYPES[value.dtype.name] + "x".join(map(str, value.shape))


def _literal(value):
    if value.dtype.kind == "f":
        return {"nan": "(0.0 / 0.0)", "inf": "(1.0 / 0.0)", "-inf": "(-1.0 / 0.0)"}.get(str(value), repr(float(value)))
    return "(-2147483647 - 1)" if int(value) == -(2**31) else str(value).lower() + "u" * (value.dtype.kind == "u")


def _words(array):
    return (array.astype("u4") if array.dtype == bool else array.view("u4")).reshape(len(array), -1)


def source_of(cases):
    """Each thread evaluates everything and keeps one component: lavapipe is slow to compile many stores."""
    lines, keepers, read, written = [], {}, 0, 0
    for case in cases:
        line = ""
        for name, (value, *_) in zip("abc", case.operands, strict=False):
            if case.constant:
                parts = map(_literal, value.flat)
            else:
                load = {"f": "asfloat({})", "i": "asint({})", "u": "{}", "b": "{} != 0"}[value.dtype.kind]
                parts = [load.format(f"given[{k // 4}].{'xyzw'[k % 4]}") for k in range(read, read + value.size)]
                read += value.size
            line += f"{case.qualifier}{type_of(value)} {name} = {type_of(value)}({', '.join(parts)}); "
        sizes = "x".join(map(str, case.shape))
        code = re.sub(r"\b[FIUB]\b", lambda match: _SCALARS[match[0]] + sizes, case.code)  # noqa: B023
        before, end, expression = code.rpartition(";")
        result = case.expected[0]
        type_ = type_of(result)
        keepers[type_] = _keeper(result)
        lines.append(f"{{ {line}{before}{end} {type_} r = {expression}; kept |= keep_{type_}(t - {written}, r); }}")
        written += result.size
    head = f"uint4 given[{read // 4 + 1}]; RWStructuredBuffer<uint> made; {' '.join(keepers.values())}"
    entry = "[numthreads(64, 1, 1)] void cs_main(uint t : SV_DispatchThreadID) { uint kept = 0;"
    return "\n".join([head, entry, *lines, "made[t] = kept; }"])


def _keeper(value):
    word = "(r{} ? 1u : 0u)" if value.dtype == bool else "asuint(r{})"
    parts = (word.format("".join(f"[{i}]" for i in index)) for index in np.ndindex(value.shape))
    chosen = " | ".join(f"(k == {k} ? ~0u : 0u) & {part}" for k, part in enumerate(parts))
    return f"uint keep_{type_of(value)}(uint k, {type_of(value)} r) {{ return {chosen}; }}"


def _evaluate(cases, device):
    """The bits of each component of each result, by sample."""
    operands = [_words(operand) for case in cases if not case.constant for operand in case.operands]
    given = np.hstack([*operands, np.zeros((SAMPLES, 4), "u4")]) if operands else np.zeros((1, 4), "u4")
    count = -(-sum(case.expected[0].size for case in cases) // 64) * 64
    graph = rg.Graph()
    graph.buffer("made", np.zeros(count, "u4"))
    graph.compute_pass("table", rg.Shader(source=source_of(cases), language="hlsl"), threads=count)
    results = []
    with rg.Renderer(graph, (1, 1), device=device) as renderer:
        for words in given:
            graph["given"] = words[: len(words) // 4 * 4].reshape(-1, 4)
            results.append(renderer.render("made")["made"].copy())
    return np.array(results)


def wrong_results(cases, device):
    """A line for each case whose result differs from numpy's."""
    made, wrong = _evaluate(cases, device), []
    for case in cases:
        expected, size = case.expected, case.expected[0].size
        words, made = np.ascontiguousarray(made[: len(expected), :size]), made[:, size:]
        got = (words != 0 if expected.dtype == bool else words.view(expected.dtype)).reshape(expected.shape)
        is_close = np.isclose(got, expected, case.tolerance, case.tolerance, equal_nan=True)
        for t in np.argwhere(~is_close)[:1, 0]:
            operands = ", ".join(str(operand[t].tolist()) for operand in case.operands)
            wrong.append(f"{case} of {operands} is {got[t].tolist()}, not {expected[t].tolist()}")
    return wrong
