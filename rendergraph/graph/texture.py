"""Pictures that shaders sample."""

import os
from collections import deque
from collections.abc import Callable, Sequence
from copy import deepcopy
from dataclasses import replace
from pathlib import Path
from typing import Any, Literal, NamedTuple, Self, cast, get_args

import numpy as np
from numpy.typing import ArrayLike

from rendergraph.core.checks import Array, describe, flag, is_whole, items, refuse
from rendergraph.core.errors import Error, one_of
from rendergraph.core.formats import FORMATS, Format
from rendergraph.graph.arrays import convert, numbers, with_alpha
from rendergraph.graph.assets import Asset
from rendergraph.graph.pictures import colours_of, read_texture
from rendergraph.graph.pictures.conversions import as_rgba, decoded, in_colour_space, mirrored
from rendergraph.graph.pictures.data import Kind, TextureData
from rendergraph.tensors.arrays import CudaArray
from rendergraph.tensors.copies import Scaling

Pixels = ArrayLike | str | os.PathLike[str] | Sequence[str | os.PathLike[str]]

_FRONT_AXES = {"2d": "", "cube": "6, ", "cube_array": "6 * cubes, ", "array": "layers, ", "3d": "depth, "}
_ROWS = {"1d": "2d", "1d_array": "array"}  # what they are, with a height of 1
_GREY_MODES = "1", "L", "I;16", "F"  # of Pillow's images
_PATCHES_KEPT = 256  # a device that has missed more takes the whole texture again


class Texture(Asset):
    """A picture file, or an array of shape (height, width) or (height, width, channels) with row 0 at the top.

    The other kinds have one more axis in front, or take a list of files, or a file of that kind or of several pages.
    "1d" and "1d_array" are "2d" and "array" without the axis for the height.
    A cube's faces are +X, -X, +Y, -Y, +Z, -Z. uint8 and uint16 are normalised for a shader that reads floats.

    `srgb=None` follows the format of a DDS or KTX file, and takes all else as it is stored. With `mips`, it has the
    file's own, or else a whole chain is made. `upright=False` ignores a file's orientation; `flip` reverses the rows.
    """

    def __init__(
        self,
        array_or_path: Pixels,
        *,
        kind: Kind | Literal["1d", "1d_array"] = "2d",
        srgb: bool | None = None,
        mips: bool = True,
        upright: bool = True,
        flip: bool = False,
    ) -> None:
        super().__init__()
        self._is_row = one_of(kind, (*get_args(Kind), *_ROWS), "Texture: kind") in _ROWS
        self._kind = cast(Kind, _ROWS.get(kind, kind))
        self._srgb = None if srgb is None else flag(srgb, "Texture: srgb")
        self._mips, self._upright, self._flip = (flag(each, "Texture") for each in (mips, upright, flip))
        self._patches: deque[tuple[int, int, int, int]] = deque(maxlen=_PATCHES_KEPT)
        self._patched = 0
        self._set(array_or_path)

    @property
    def kind(self) -> str:
        """As it was given."""
        return next(row for row, kind in _ROWS.items() if kind == self._kind) if self._is_row else self._kind

    @property
    def size(self) -> tuple[int, int]:
        """Its width and height in texels."""
        return self._pixels.size

    @property
    def revision(self) -> int:
        """A number that grows with every `update`."""
        return self._version

    def update(self, array_or_path: Pixels, *, rect: Sequence[int] | None = None) -> None:
        """Replace the pixels, from the next frame on. The size may change.

        With `rect`, (x, y, width, height) before any `flip`, an array replaces only that part of each layer.
        """
        before = self._outline
        if rect is None:
            self._set(array_or_path)
        else:
            self._patch(array_or_path, rect)
        self._changed(before)

    def __copy__(self) -> Self:
        """Rectangles are updated in place, so two textures cannot share their pixels."""
        return deepcopy(self)

    def _set(self, source: Any) -> None:
        listed = source if isinstance(source, list | tuple) else [source]
        is_files = bool(listed) and all(isinstance(item, str | os.PathLike) for item in listed)
        files = tuple(Path(item).absolute() for item in listed) if is_files else ()
        data = self._from_files(files) if files else self._from_array(source)
        count, height, width, _ = data.shape
        if self._kind.startswith("cube") and (width != height or count % 6 or (self._kind == "cube" and count > 6)):
            given = f' in "{files[0]}"' if files else ""
            raise refuse("Texture", f"a cube needs six square faces, not {count} of {width}x{height}{given}.")
        self._hold(mirrored(data, 1) if self._flip else data, files)

    def _hold(self, data: TextureData, files: tuple[Path, ...]) -> None:
        self._pixels, self._files = data, files
        self._outline = data.format, data.shape, len(data.levels), data.swizzle

    def _from_files(self, files: tuple[Path, ...]) -> TextureData:
        parts = [self._from_file(file, alone=len(files) == 1) for file in files]
        if len(parts) == 1:
            return parts[0]
        if self._kind == "2d":
            raise refuse("Texture", 'several files need kind="array", "cube" or "3d".')
        if self._kind == "3d" or len({(part.format, len(part.levels), part.swizzle) for part in parts}) > 1:
            parts = [as_rgba(replace(part, levels=part.levels[:1])) for part in parts]
        if len({(part.format, part.size) for part in parts}) > 1:
            found = (f'"{file.name}" is {p.format.name} of {p.size}' for file, p in zip(files, parts, strict=True))
            raise refuse("Texture", f"its files differ in size or depth: {', '.join(found)}.")
        return replace(parts[0], levels=tuple(map(np.concatenate, zip(*(part.levels for part in parts), strict=True))))

    def _from_file(self, file: Path, alone: bool) -> TextureData:
        data, what = read_texture(file, upright=self._upright), f'Texture "{file}"'
        count = data.shape[0]
        if count > 1 and not alone:
            raise refuse(what, f"it holds {count} pictures, and each file of a list must hold one.")
        if count > 1 and data.kind and data.kind != self._kind:
            raise refuse(what, f'it holds {count} faces, layers or slices. Give kind="{data.kind}".')
        if count > 1 and self._kind == "2d":
            raise refuse(
                what, f'it has {count} pages or frames. Give kind="3d" for slices, or kind="array" for layers.'
            )
        data = data if self._mips else replace(data, levels=data.levels[:1])
        try:
            return data if self._srgb is None else in_colour_space(data, self._srgb)
        except ValueError as error:
            raise refuse(what, f"{error}.") from None

    def _from_array(self, source: Any) -> TextureData:
        array = numbers(colours_of(source, self._upright), "Texture", keep_on_gpu=True)
        texels = self._layered(array)
        try:
            texels = _gpu_type(texels)
        except ValueError as error:
            raise refuse("Texture", f"{describe(array)} cannot be used: {error}.") from None
        if self._srgb and (texels.dtype != np.uint8 or texels.shape[3] < 3):
            raise refuse("Texture", f"srgb=True needs RGB or RGBA of uint8, not {describe(array)}.")
        one = np.iinfo(texels.dtype).max if texels.dtype in (np.uint8, np.uint16) else 1
        data = TextureData.of(with_alpha(texels, one) if texels.shape[3] == 3 else texels.copy())
        return in_colour_space(data, bool(self._srgb))

    def _layered(self, array: Array) -> Array:
        """Of shape (layers or depth, height, width, 1 to 4)."""
        texels = array.reshape(1, *array.shape) if self._kind == "2d" else array
        texels = texels.reshape(*texels.shape[:1], 1, *texels.shape[1:]) if self._is_row else texels
        texels = texels.reshape(*texels.shape, 1) if texels.ndim == 3 else texels
        if array.dtype.names or texels.ndim != 4 or not texels.size or texels.shape[3] > 4:
            shape = f"({_FRONT_AXES[self._kind]}{'' if self._is_row else 'height, '}width[, 1 to 4])"
            raise refuse("Texture", f"needs the shape {shape}, not {describe(array)}.")
        return texels

    def _patch(self, source: Any, rect: object) -> None:
        what, data, parts = "Texture.update", self._pixels, items(rect)
        if len(parts) != 4 or not all(map(is_whole, parts, (0, 0, 1, 1))):
            raise refuse(f"{what}: rect", f"needs (x, y, width, height) in whole texels, not {rect!r}.")
        x, y, width, height = map(int, parts)
        if x + width > data.size[0] or y + height > data.size[1]:
            raise refuse(f"{what}: rect", f"{rect!r} reaches past the texture, whose size is {data.size}.")
        array = numbers(colours_of(source, self._upright), what)
        texels, data = self._layered(array), _editable(data)
        was_made_linear = bool(self._srgb) and not data.format.srgb
        format = FORMATS["rgba16"] if was_made_linear else data.format
        shape = data.shape[0], height, width, format.channels
        if format.channels == 1 and getattr(source, "mode", "") in _GREY_MODES:
            texels = texels[..., :1]
        try:
            texels = _like(texels, format)
        except ValueError as error:
            raise refuse(what, f'{describe(array)} does not fit its format, "{format.name}": {error}.') from None
        texels = with_alpha(texels, format.one) if (texels.shape[3], shape[3]) == (3, 4) else texels
        if texels.shape != shape:
            raise refuse(what, f"that rect needs the shape {shape[self._kind == '2d' :]}, not {describe(array)}.")
        if was_made_linear:
            texels = in_colour_space(TextureData.of(texels), True).levels[0]
        y, texels = (data.size[1] - y - height, texels[:, ::-1]) if self._flip else (y, texels)
        self._patches.append((x, y, width, height))
        self._patched += 1
        data.levels[0][:, y : y + height, x : x + width] = texels
        self._hold(data, ())


class TextureState(NamedTuple):
    """What other packages read of a texture."""

    data: TextureData
    kind: Kind
    mips: bool
    files: tuple[Path, ...]
    patched: int  # how many rectangles were ever updated, in place
    patches: Sequence[tuple[int, int, int, int]]  # the latest of them


def content_of(texture: Texture) -> TextureState:
    return TextureState(
        texture._pixels, texture._kind, texture._mips, texture._files, texture._patched, texture._patches
    )


def _editable(data: TextureData) -> TextureData:
    """One level of numbers on the host: `data` itself, where it is that already. A file's own mips would go stale."""
    first = data.levels[0]
    if len(data.levels) > 1 or isinstance(first, CudaArray) or not first.flags.writeable:
        data = replace(data, levels=(np.array(first),))
    return decoded(data)


def _like(texels: Array, format: Format) -> Array:
    """Floats, uint8 and uint16 are fractions to a format that holds those."""
    if texels.dtype.type is np.uint16 and format.dtype != "uint16" and format.scalar == "float":
        texels = texels / np.float32(0xFFFF)
    if format.one > 1 and texels.dtype != format.dtype and (texels.dtype.kind in "fb" or texels.dtype == np.uint8):
        texels = np.rint(convert(texels, np.float32) * format.one)
    return convert(texels, format.dtype)


def _gpu_type(array: Array) -> Array:
    kind, size = array.dtype.kind, array.dtype.itemsize
    if kind == "b":
        return (
            CudaArray.astype(array, np.uint8, Scaling(255)) if isinstance(array, CudaArray) else array * np.uint8(255)
        )
    return convert(array, f"{kind}{min(size, 4)}")


def read_again(texture: Texture, try_out: Callable[[], None]) -> None:
    """Take up an edit of its files. If that changes its shape and `try_out` raises, it goes back to what it was."""
    pixels, outline = texture._pixels, texture._outline
    texture.update(texture._files)
    try:
        if texture._outline != outline:
            try_out()
    except Error:
        rejected, texture._pixels, texture._outline = texture._outline, pixels, outline
        texture._changed(rejected)
        raise
