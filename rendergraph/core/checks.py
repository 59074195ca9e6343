"""Checks of arguments, made where they are given."""

import sys
from itertools import islice
from numbers import Integral, Real
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from rendergraph.core.errors import GraphError, user_site

Array = NDArray[Any]
Size = tuple[int, int]
_T = TypeVar("_T")

MAX_BYTES = 2**32 - 4  # of an array or a buffer: a descriptor's range has 32 bits
_MOST_ITEMS = 2**20  # that are taken from an iterator or a range


def refuse(what: str, problem: str) -> GraphError:
    return GraphError(f"{what} ({user_site()}): {problem}")


def is_whole(value: object, least: int = 0, most: int = 2**31 - 1) -> bool:
    return isinstance(value, Integral) and not isinstance(value, bool) and least <= int(value) <= most


def whole(value: Any, what: str, least: int = 0, most: int = 2**31 - 1) -> int:
    if not is_whole(value, least, most):
        raise refuse(what, f"needs a whole number from {least} to {most}, not {value!r}.")
    return int(value)


def finite(value: Any, what: str) -> float:
    if not isinstance(value, Real) or not abs(int(value) if isinstance(value, Integral) else float(value)) < 1e38:
        raise refuse(what, f"needs a finite number, not {value!r}.")
    return float(value)


def flag(value: Any, what: str) -> bool:
    try:
        return bool(value)
    except ValueError:  # an array
        raise refuse(what, f"needs True or False, not {type(value).__name__}.") from None


def instance(value: object, kind: type[_T], what: str) -> _T:
    if not isinstance(value, kind):
        raise refuse(what, f"needs a {kind.__name__}, not {type(value).__name__}.")
    return value


def length(value: Any) -> int:
    """`len`, also of a range that is too long for that."""
    try:
        return len(value)
    except OverflowError:
        return sys.maxsize


def items(value: Any) -> tuple[Any, ...]:
    """The parts of a sequence or vector; anything else counts as one part."""
    if isinstance(value, list | tuple):
        return tuple(value)
    if isinstance(value, str) or not np.iterable(value):
        return (value,)
    parts = tuple(islice(value, _MOST_ITEMS + 1))
    if len(parts) > _MOST_ITEMS:
        raise refuse(f"A {type(value).__name__}", f"it has more than {_MOST_ITEMS:,} entries, or never ends.")
    return parts


def channels(color: Any) -> tuple[Any, ...]:
    """The `items` of a colour, with uint8 normalised as it is wherever it feeds a float."""
    return tuple(part / 255 if type(part) is np.uint8 else part for part in items(color))


def pixel_size(value: object, what: str) -> Size:
    parts = items(value)
    if len(parts) != 2 or not all(is_whole(part, 1) for part in parts):
        raise refuse(what, f"needs (width, height) as two whole numbers of at least 1, not {value!r}.")
    return int(parts[0]), int(parts[1])


def describe(array: Array) -> str:
    return f"{array.dtype} of shape {array.shape}"
