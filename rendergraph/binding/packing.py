"""Values to bytes: each member of a block is a strided numpy view of the block's memory."""

from math import prod
from typing import Any

import numpy as np

from rendergraph.core.checks import Array, describe
from rendergraph.graph.arrays import convert, with_alpha
from rendergraph.spirv import Leaf
from rendergraph.tensors.arrays import CudaArray


def select(value: Array, fields: tuple[str, ...]) -> Array:
    for name in fields:
        value = value[name]
    return value


def is_array(leaf: Leaf) -> bool:
    return len(leaf.shape) > leaf.rank


def fit(value: Array, leaf: Leaf) -> Array:
    """`value` in the leaf's type and shape; an array may be shorter. Raises ValueError if it cannot be."""
    try:
        return _reshape(_words(value) if leaf.untyped else convert(value, leaf.dtype), leaf)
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
