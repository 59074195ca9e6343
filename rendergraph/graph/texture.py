"""Pictures that shaders sample."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Literal, get_args

import numpy as np
from numpy.typing import ArrayLike

from rendergraph.core.checks import Array, describe, flag, refuse
from rendergraph.core.errors import one_of
from rendergraph.graph.arrays import convert, numbers, with_alpha
from rendergraph.graph.assets import Asset
from rendergraph.graph.pictures import load_picture
from rendergraph.tensors.arrays import CudaArray
from rendergraph.tensors.copies import Scaling

Kind = Literal["2d", "cube", "array", "3d"]
Pixels = ArrayLike | str | os.PathLike[str] | Sequence[str | os.PathLike[str]]


class Texture(Asset):
    """A picture file, or an array of shape (height, width) or (height, width, channels) with row 0 at the top.

    The other kinds have one more axis in front, or take a list of files; a cube's faces are +X, -X, +Y, -Y, +Z, -Z.
    uint8 and uint16 are normalised for a shader that reads floats. `upright=False` ignores a file's EXIF orientation.
    """

    def __init__(
        self, array_or_path: Pixels, *, kind: Kind = "2d", srgb: bool = False, mips: bool = True, upright: bool = True
    ) -> None:
        super().__init__()
        self._kind: Kind = one_of(kind, get_args(Kind), "Texture: kind")
        self._srgb, self._mips, self._upright = (flag(each, "Texture") for each in (srgb, mips, upright))
        self._set(array_or_path)

    def update(self, array_or_path: Pixels) -> None:
        """Replace the pixels, from the next frame on. The size may change."""
        before = self._outline
        self._set(array_or_path)
        self._changed(before)

    def _set(self, source: Any) -> None:
        listed = source if isinstance(source, list | tuple) else [source]
        is_files = bool(listed) and all(isinstance(item, str | os.PathLike) for item in listed)
        files = tuple(Path(item).absolute() for item in listed) if is_files else ()
        pictures = [load_picture(file, upright=self._upright) for file in files]
        if len({(picture.shape, picture.dtype) for picture in pictures}) > 1:
            raise refuse("Texture", f"its files differ in size or depth: {[describe(p) for p in pictures]}.")
        if files:
            source = pictures[0] if self._kind == "2d" and len(files) == 1 else np.stack(pictures)
        self._pixels = self._texels(numbers(source, "Texture", keep_on_gpu=True))
        self._files, self._outline = files, (self._pixels.dtype, self._pixels.shape)

    def _texels(self, array: Array) -> Array:
        """A private copy of shape (layers or depth, height, width, 1, 2 or 4), in a type that a GPU holds."""
        texels = array.reshape(1, *array.shape) if self._kind == "2d" else array
        texels = texels.reshape(*texels.shape, 1) if texels.ndim == 3 else texels
        if array.dtype.names or texels.ndim != 4 or not texels.size or texels.shape[3] > 4:
            front = {"2d": "", "cube": "6, ", "array": "layers, ", "3d": "depth, "}[self._kind]
            raise refuse("Texture", f"needs the shape ({front}height, width[, 1 to 4]), not {describe(array)}.")
        if self._kind == "cube" and (len(texels) != 6 or texels.shape[1] != texels.shape[2]):
            raise refuse("Texture", f"a cube needs six square faces, not {describe(array)}.")
        try:
            texels = _gpu_type(texels)
        except ValueError as error:
            raise refuse("Texture", f"{describe(array)} cannot be used: {error}.") from None
        if self._srgb and (texels.dtype != np.uint8 or texels.shape[3] < 3):
            raise refuse("Texture", f"srgb=True needs RGB or RGBA of uint8, not {describe(array)}.")
        if texels.shape[3] == 3:
            return with_alpha(texels, np.iinfo(texels.dtype).max if texels.dtype in (np.uint8, np.uint16) else 1)
        return texels.copy()


def _gpu_type(array: Array) -> Array:
    kind, size = array.dtype.kind, array.dtype.itemsize
    if kind == "b":
        return (
            CudaArray.astype(array, np.uint8, Scaling(255)) if isinstance(array, CudaArray) else array * np.uint8(255)
        )
    return convert(array, f"{kind}{4 if kind == 'i' else min(size, 4)}")
