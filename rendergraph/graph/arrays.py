"""Users' numbers as arrays, and conversions that never wrap."""

from array import array as packed_array
from collections.abc import Sequence
from itertools import repeat
from typing import Any, cast

import numpy as np
from numpy.typing import DTypeLike
from pyglm import glm

from rendergraph.core.checks import MAX_BYTES, Array, describe, length, refuse
from rendergraph.tensors.arrays import CudaArray
from rendergraph.tensors.copies import AS_IT_IS, Scaling
from rendergraph.tensors.dlpack import capture_cuda, is_on_cuda

_MOST_AXES = 64  # numpy's limit; a list may also hold itself
_PLAIN_LISTS = (list, tuple)
_QUATERNIONS, _LISTS = (glm.quat, glm.dquat), (*_PLAIN_LISTS, glm.array)
_TAKEN_WHOLE = (str, bytes, bytearray, memoryview, packed_array)


def as_array(value: Any, *, keep_on_gpu: bool = False) -> Array:
    """An array of numbers, sharing memory with `value` where it can. Raises ValueError for anything else.

    A CUDA tensor comes to the host, unless the caller can work with a `CudaArray` in the array's place.
    """
    is_tensor = hasattr(value, "__dlpack__") and not isinstance(value, np.ndarray)
    try:
        if is_tensor and is_on_cuda(value):
            return cast(Array, capture_cuda(value)) if keep_on_gpu else np.asarray(capture_cuda(value))
        array = np.from_dlpack(value) if is_tensor else _from_python(value)
    except MemoryError:
        raise ValueError(f"a {type(value).__name__} is too large to be read as an array") from None
    except (TypeError, BufferError, RuntimeError, OverflowError) as error:
        raise ValueError(f"a {type(value).__name__} cannot be read as an array: {error}") from error
    if not _holds_numbers(array.dtype):
        raise ValueError(f"a {type(value).__name__} ({describe(array)}) does not hold real numbers")
    if array.nbytes > MAX_BYTES:
        raise ValueError(f"{describe(array)} takes {array.nbytes:,} bytes, and the limit is {MAX_BYTES:,}")
    return array


def _from_python(value: Any) -> Array:
    check_count(value)
    if isinstance(value, range):
        return np.arange(value.start, value.stop, value.step)
    if isinstance(value, _QUATERNIONS):  # PyGLM keeps w first, and shaders and glTF have it last
        return np.roll(np.asarray(value), -1)
    if isinstance(value, _LISTS) and len(value) and isinstance(value[0], _QUATERNIONS):
        return np.asarray(list(map(_from_python, value)))
    array = np.asarray(value)
    if array.dtype != np.uint8 and _holds_uint8(value, array.ndim):
        raise ValueError("a list mixes uint8, where 255 stands for 1, with other numbers. Give them all one type")
    return array


def _holds_uint8(value: Any, axes: int) -> bool:
    """It is normalised where it feeds a float, which numpy forgets as it gathers other numbers with it."""
    if not isinstance(value, _PLAIN_LISTS):
        return isinstance(value, np.ndarray) and value.dtype.type is np.uint8
    return np.uint8 in map(type, value) if axes == 1 else any(map(_holds_uint8, value, repeat(axes - 1)))


def check_count(value: Any) -> None:
    """A range, or a list that repeats one row, can stand for more numbers than numpy should start to gather."""
    count, part = 1, value
    for _ in range(_MOST_AXES):
        if not _is_gathered(part) or not (size := length(part)):
            break
        count, part = count * size, next(iter(part), None)
    if count > 1 and count * getattr(part, "nbytes", 8) > MAX_BYTES:
        name = type(value).__name__
        raise ValueError(f"a {name} of {count:,} entries takes more than the limit of {MAX_BYTES:,} bytes")


def _is_gathered(value: Any) -> bool:
    """Whether numpy would go through it entry by entry."""
    return isinstance(value, _PLAIN_LISTS) or (isinstance(value, Sequence) and not isinstance(value, _TAKEN_WHOLE))


def numbers(value: Any, what: str, *, keep_on_gpu: bool = False) -> Array:
    try:
        return as_array(value, keep_on_gpu=keep_on_gpu)
    except ValueError as error:
        raise refuse(what, f"{error}. Give a numpy array or nested lists of numbers.") from None


def _holds_numbers(dtype: np.dtype[Any]) -> bool:
    return all(_holds_numbers(dtype[name].base) for name in dtype.names) if dtype.names else dtype.kind in "biuf"


def convert(array: Array, dtype: DTypeLike) -> Array:
    """The same numbers as `dtype`, with uint8 normalised for floats. Raises ValueError if one would be lost."""
    target = np.dtype(dtype)
    if array.dtype == target:
        return array
    if isinstance(array, CudaArray):  # to look at its numbers would be to wait for them
        if array.dtype.kind == "f" and target.kind != "f":
            raise ValueError(f"a CUDA tensor of floats may hold fractions, which {target} cannot. Convert it first")
        return CudaArray.astype(
            array, target, Scaling(1 / 255) if (array.dtype, target.kind) == (np.uint8, "f") else AS_IT_IS
        )
    if target.kind == "f":
        if array.dtype == np.uint8:
            return np.asarray(array / 255, target)
        try:
            with np.errstate(over="raise"):
                return array.astype(target)
        except FloatingPointError:
            raise ValueError(f"it holds numbers too large for {target}") from None
    if array.size and not np.can_cast(array.dtype, target):
        if array.dtype.kind == "f" and not np.array_equal(array, np.trunc(array)):
            raise ValueError(f"it holds fractions, which {target} cannot")
        low, high, limits = array.min().item(), array.max().item(), np.iinfo(target.name)
        if low < limits.min or high > limits.max:
            raise ValueError(f"it runs from {low} to {high}, beyond what {target} holds")
    return array.astype(target)


def freeze(*values: object) -> None:
    """For arrays that users may hold, where an edit would reach no renderer. A copy or a pickle loses this."""
    for value in values:
        if isinstance(value, np.ndarray):
            value.flags.writeable = False


def with_alpha(rgb: Array, one: float) -> Array:
    if isinstance(rgb, CudaArray):
        return rgb.with_alpha(one)
    return np.concatenate([rgb, np.full((*rgb.shape[:-1], 1), one, rgb.dtype)], axis=-1)
