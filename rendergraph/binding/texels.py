"""An image's bytes as users' arrays, and back: RGBA order, row 0 on top, no axis of length one."""

from dataclasses import dataclass
from math import prod
from typing import cast

import numpy as np

from rendergraph.core.checks import Array, Size
from rendergraph.core.formats import Format
from rendergraph.core.packed import pack_words, unpack_words
from rendergraph.graph.arrays import convert, with_alpha
from rendergraph.tensors.arrays import CudaArray
from rendergraph.tensors.copies import Scaling

_SWAP_RED_AND_BLUE = [2, 1, 0, 3]
_DEPTH_24 = 2**24 - 1


@dataclass(frozen=True)
class Texels:
    """One mip of some layers of an image, with tight rows."""

    format: Format
    size: Size
    layers: int  # or slices
    stencil: bool
    packed_depth: bool  # the device keeps 24 bits of depth in 32
    bottom_up: bool = False  # the bytes have the bottom row first
    volume: bool = False  # the axis of slices stays, whatever its length

    @property
    def dtype(self) -> np.dtype[np.generic]:
        return np.dtype(np.uint8 if self.stencil else self.format.dtype)

    @property
    def shape(self) -> tuple[int, ...]:
        layers = (self.layers,) if self.layers > 1 or self.volume else ()
        channels = (self.format.channels,) if self.format.channels > 1 else ()
        return layers + self.size[::-1] + channels

    @property
    def nbytes(self) -> int:
        extent = *self.size, self.layers
        return prod(extent) if self.stencil else self.format.nbytes(extent)

    def decode(self, memory: Array) -> Array:
        """A view of `memory` wherever the bytes are right as they are."""
        array = self._numbers(memory)
        return self._turned_over(array).copy() if self.bottom_up else array

    def _turned_over(self, array: Array) -> Array:
        rows = int(self.layers > 1)
        return CudaArray.flipped(array, rows) if isinstance(array, CudaArray) else np.flip(array, rows)

    def _numbers(self, memory: Array) -> Array:
        if self.format.packed:
            words = memory[: self.nbytes].view(np.uint32)
            array = unpack_words(np.asarray(words), self.format).reshape(self.shape)
            return cast(Array, CudaArray.of(words.cuda, array)) if isinstance(words, CudaArray) else array
        array = memory[: self.nbytes].view(self.dtype).reshape(self.shape)
        if self.packed_depth and not self.stencil:
            return np.asarray((array.view(np.uint32) & _DEPTH_24) / _DEPTH_24, np.float32)
        return array.take(_SWAP_RED_AND_BLUE, axis=-1) if self.format.bgra else array

    def encode(self, array: Array) -> Array:
        """Raises ValueError if `array` does not fit."""
        if array.dtype.names:
            raise ValueError("an image has no fields")
        one = self.format.one
        if one > 1 and array.dtype != self.dtype and (array.dtype.kind in "fb" or array.dtype == np.uint8):
            array = _quantised(convert(array, np.float32), self.dtype, one)
        array = convert(array, self.dtype)
        if self.format.channels == 4 and array.shape == (*self.shape[:-1], 3):
            array = with_alpha(array, one)
        if array.shape not in (self.shape, (*self.shape, 1)):
            raise ValueError("the shapes differ")
        array = self._turned_over(array) if self.bottom_up else array
        if self.format.packed and self.format.range:
            return pack_words(_within(np.asarray(array).reshape(self.shape), *self.format.range), self.format)
        if self.format.depth and not self.stencil:
            array = _within(array, 0, 1) if not isinstance(array, CudaArray) else _quantised(array, self.dtype, 1)
            return np.rint(np.asarray(array, float) * _DEPTH_24).astype(np.uint32) if self.packed_depth else array
        return array.take(_SWAP_RED_AND_BLUE, axis=-1) if self.format.bgra else array


def _quantised(array: Array, dtype: np.dtype[np.generic], one: int) -> Array:
    """Numbers on the GPU are clamped to the range, since checking them would mean a wait."""
    signed = dtype.kind == "i"
    if isinstance(array, CudaArray):
        return CudaArray.astype(array, dtype, Scaling(one, clamp=not signed))
    return np.asarray(np.rint(_within(array, -signed, 1) * one))


def _within(array: Array, low: int, high: int) -> Array:
    if array.size and not (array.min() >= low and array.max() <= high):
        raise ValueError(f"floats must lie between {low} and {high}, and these run from {array.min()} to {array.max()}")
    return array
