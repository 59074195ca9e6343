"""The terms in which a correction is stated."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product

from rendergraph.core.records import record
from rendergraph.spirv.hlsl.datatypes import DataType, Numeric

FUNCTION_PREFIX = "rg_corrected_"  # of the functions that stand for formulas
OPERAND = re.compile(r"\b[abc]\b")


@dataclass(slots=True)
class Expression:
    start: int  # tokens
    end: int
    type: DataType = None
    constant: bool = False  # the compiler may fold it
    effects: bool = False  # evaluating it may change something


@record
class Formula:
    """HLSL in `a`, `b` and `c`, which are the operands converted to `parameters`. Statements may precede the value.

    A formula is corrected in its turn, so it may use any operation but the one that it stands for.
    """

    code: str
    parameters: Sequence[Numeric]
    written: str = ""  # the operands that it assigns to


def by_rows(code: str, parameters: Sequence[Numeric], result: Numeric, written: str = "") -> Formula:
    """`code` for each row of a matrix, or each component of a vector."""
    rows = (OPERAND.sub(rf"\g<0>[{row}]", code) for row in range(result.shape[0]))
    return Formula(f"{result}({', '.join(rows)})", parameters, written)


def components(type_: Numeric) -> list[str]:
    """The indices of each component, such as "[1][0]"."""
    return ["".join(f"[{i}]" for i in index) for index in product(*map(range, type_.shape))]
