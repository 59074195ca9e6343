"""Values to bytes: each member of a block is a strided numpy view of the block's memory."""

from math import prod
from typing import Any

import numpy as np

from rendergraph.core.checks import Array, describe
from rendergraph.graph.arrays import convert, with_alpha
from rendergraph.spirv import Leaf
from rendergraph.spirv.interface import Element
from rendergraph.tensors.arrays import CudaArray


def select(value: Array, fields: tuple[str | Element, ...]) -> Array:
    for step in fields:
        if isinstance(step, Element) and value.shape[:1] != (step.length,):
            raise ValueError(f"needs an entry for each of {step.length} blocks, and got {describe(value)}")
        value = value[step] if isinstance(step, str) else np.asarray(value)[step.at, ...]
    return value


def part_for(leaf: Leaf, value: Array, fields: tuple[str | Element, ...]) -> Array:
    """A value that has the very shape of a member serves each block of an array."""
    if fields and isinstance(fields[0], Element) and (whole := select(value, fields[1:])).shape == leaf.shape:
        return whole
    return select(value, fields)


def is_array(leaf: Leaf) -> bool:
    return len(leaf.shape) > leaf.rank


def fit(value: Array, leaf: Leaf) -> Array:
    """`value` in the leaf's type and shape; an array may be shorter. Raises ValueError if it cannot be."""
    try:
        if leaf.normalised and value.dtype.kind == "f":
            raise ValueError("its format stores fractions as integers, so give it those")
        converted = _words(value) if leaf.untyped else convert(value, leaf.dtype)
        return _reshape(_texels(converted) if leaf.any_width else converted, leaf)
    except ValueError as error:
        shape = str(leaf.shape).replace("(0", "(n", 1)
        raise ValueError(f"needs {leaf.dtype} of shape {shape}, and got {describe(value)}: {error}") from None


def narrowed(dtype: np.dtype[Any]) -> np.dtype[Any]:
    """The nearest type of at most 32 bits."""
    if dtype.names:
        return np.dtype([(name, narrowed(dtype[name].base), dtype[name].shape) for name in dtype.names], align=True)
    return np.dtype("u4" if dtype.kind == "b" else f"{dtype.kind}{min(dtype.itemsize, 4)}")


def _words(value: Array) -> Array:
    if value.dtype == np.uint32:
        return value
    if isinstance(value, CudaArray):
        raise ValueError("a ByteAddressBuffer takes a CUDA tensor only as uint32, or through a graph buffer")
    data = convert(value, narrowed(value.dtype)).tobytes()
    return np.frombuffer(data + bytes(-len(data) % 4), np.uint32)


def _texels(value: Array) -> Array:
    """Each row gets the channels that it lacks, as a texture's texels do."""
    rows = value.reshape(value.size, 1) if value.ndim < 2 else value
    if rows.shape[-1] >= 3:
        return rows
    if isinstance(rows, CudaArray):
        raise ValueError("a CUDA tensor needs 3 or 4 numbers in each row, or a graph buffer")
    return with_alpha(np.pad(rows, [(0, 0)] * (rows.ndim - 1) + [(0, 3 - rows.shape[-1])]), 1)


def _reshape(value: Array, leaf: Leaf) -> Array:
    shape = leaf.shape
    if leaf.rank == 1 and shape[-1] == 4 and value.ndim >= len(shape) and value.shape[-1] == 3:
        value = with_alpha(value, 1)
    if value.shape == shape or value.size == prod(shape) == 1:
        return value.reshape(shape)
    if is_array(leaf):
        element = shape[1:]
        flat_vectors = leaf.unsized and value.ndim == 1 and len(element) == 1 and value.size % element[0] == 0
        if not value.size or not element or flat_vectors or value.shape == element:
            value = value.reshape(value.size // prod(element), *element)
        elif leaf.unsized and value.ndim > len(shape) and value.shape[-len(element) :] == element:
            value = value.reshape(-1, *element)
        if value.shape[1:] == element and (leaf.unsized or len(value) <= shape[0]):
            return value
    raise ValueError("the shapes differ")


def leaf_view(memory: Array, leaf: Leaf, length: int, rows: int = 1, row_bytes: int = 0) -> Array:
    """The leaf in each of `rows` blocks. `length` stands in for that of a runtime array."""
    shape = (length, *leaf.shape[1:]) if leaf.unsized else leaf.shape
    return np.ndarray((rows, *shape), leaf.dtype, memory, leaf.offset, (row_bytes, *leaf.strides))


def leaf_name(leaf: Leaf, block: str) -> str:
    return ".".join(filter(None, leaf.path)) or block
