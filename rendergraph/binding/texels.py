"""An image's bytes as users' arrays, and back: RGBA order, row 0 on top, no axis of length one."""

from dataclasses import dataclass

import numpy as np

from rendergraph.core.checks import Array, Size
from rendergraph.core.formats import Format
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
    layers: int
    stencil: bool
    packed_depth: bool  # the device keeps 24 bits of depth in 32

    @property
    def dtype(self) -> np.dtype[np.generic]:
        return np.dtype(np.uint8 if self.stencil else self.format.dtype)

    @property
    def shape(self) -> tuple[int, ...]:
        layers = (self.layers,) if self.layers > 1 else ()
        channels = (self.format.channels,) if self.format.channels > 1 else ()
        return layers + self.size[::-1] + channels

    @property
    def nbytes(self) -> int:
        return self.layers * self.size[0] * self.size[1] * self.format.channels * self.dtype.itemsize

    def decode(self, memory: Array) -> Array:
        """A view of `memory` wherever the bytes are right as they are."""
        array = memory[: self.nbytes].view(self.dtype).reshape(self.shape)
        if self.packed_depth and not self.stencil:
            return np.asarray((array.view(np.uint32) & _DEPTH_24) / _DEPTH_24, np.float32)
        return array.take(_SWAP_RED_AND_BLUE, axis=-1) if self.format.bgra else array

    def encode(self, array: Array) -> Array:
        """Raises ValueError if `array` does not fit."""
        if array.dtype.names:
            raise ValueError("an image has no fields")
        normalised = self.format.scalar == "float" and self.format.dtype.startswith("uint")
        one = np.iinfo(self.format.dtype).max if normalised else 1
        if normalised and array.dtype != self.dtype and (array.dtype.kind in "fb" or array.dtype == np.uint8):
            array = _quantised(convert(array, np.float32), self.dtype, one)
        array = convert(array, self.dtype)
        if self.format.channels == 4 and array.shape == (*self.shape[:-1], 3):
            array = with_alpha(array, one)
        if array.shape not in (self.shape, (*self.shape, 1)):
            raise ValueError("the shapes differ")
        if self.format.depth and not self.stencil:
            array = _fractions(array) if not isinstance(array, CudaArray) else _quantised(array, self.dtype, 1)
            return np.rint(np.asarray(array, float) * _DEPTH_24).astype(np.uint32) if self.packed_depth else array
        return array.take(_SWAP_RED_AND_BLUE, axis=-1) if self.format.bgra else array


def _quantised(array: Array, dtype: np.dtype[np.generic], one: int) -> Array:
    """Numbers on the GPU are clamped to [0, 1], since checking them would mean a wait."""
    if isinstance(array, CudaArray):
        return CudaArray.astype(array, dtype, Scaling(one, clamp=True))
    return np.asarray(np.rint(_fractions(array) * one))


def _fractions(array: Array) -> Array:
    if array.size and not (array.min() >= 0 and array.max() <= 1):
        raise ValueError(f"floats must lie between 0 and 1, and these run from {array.min()} to {array.max()}")
    return array
