"""Where an array that is written to a part of a buffer goes."""

from fractions import Fraction
from typing import NamedTuple

import numpy as np

from rendergraph.binding.buffers import BufferLayout, Packing
from rendergraph.core.checks import Array, describe
from rendergraph.core.errors import BindingError
from rendergraph.spirv import Leaf


class Span(NamedTuple):
    """Bytes of a packed array, and their place in the buffer."""

    source: int
    target: int
    nbytes: int


def span_at(offset: int, packing: Packing, layout: BufferLayout, data: Array | None, where: str) -> Span:
    """`packing` is the array's. It has room for a whole block, but only the rows that the array gives are written."""
    if all(0 in leaf.shape for leaf in packing.leaves):
        return Span(0, 0, 0)
    start = min(leaf.offset for leaf in packing.leaves)
    end = max(map(_end_of, packing.leaves))
    shift = offset if data is None or not offset else _bytes_before_row(offset, layout, data, where)
    return Span(start, start + shift, end - start)


def _end_of(leaf: Leaf) -> int:
    last = sum((length - 1) * stride for length, stride in zip(leaf.shape, leaf.strides, strict=True))
    return leaf.offset + (0 if 0 in leaf.shape else last + np.dtype(leaf.dtype).itemsize)


def _bytes_before_row(row: int, layout: BufferLayout, data: Array, where: str) -> int:
    """A shader may see a row of `data` as several elements, or as a part of one."""
    assert layout.packing
    leaves, counts = layout.packing.leaves, "offset= counts rows of the buffer's data"
    if not (data.ndim and len(data)) or any(leaf.strides[:1] < (max(leaf.strides, default=1),) for leaf in leaves):
        raise BindingError(f"{where}: {counts}, and {describe(data)} does not lie in it row by row. Write all of it.")
    elements = Fraction(row * leaves[0].shape[0], len(data))
    if elements.denominator > 1:
        raise BindingError(f"{where}: {counts}, and row {row} lies inside one of the shader's elements. Start at one.")
    return int(elements) * leaves[0].strides[0]
