"""The texels of a texture, as a GPU takes them."""

from typing import Literal

import numpy as np

from rendergraph.core.checks import Array, Size
from rendergraph.core.formats import Format, plain_format
from rendergraph.core.records import record

Kind = Literal["2d", "cube", "array", "3d", "cube_array"]

MAX_PIXELS = 16384 * 8192
"""The most pixels that a file may decode to. It is checked against the header, before anything is decoded."""

TOO_LARGE = f"it has more than the limit of {MAX_PIXELS:,} pixels. Scale it down"


@record(eq=False)
class TextureData:
    """A level has the shape (layers or slices, rows, columns, channels).

    In a packed or compressed format, the rows and columns are of blocks, and the last axis holds a block's bytes.
    """

    format: Format
    size: Size
    levels: tuple[Array, ...]
    kind: Kind | None = None  # what a file says that it is; None for a picture, or pages, which can be any kind
    swizzle: str = "rgba"  # the channel, "0" or "1" that a shader gets as red, green, blue and alpha

    @staticmethod
    def of(texels: Array, swizzle: str = "rgba") -> "TextureData":
        """One level. Integers of 8 and 16 bits without a sign are fractions."""
        name = texels.dtype.name
        scalar = "int" if texels.dtype.kind == "i" else "uint" if name == "uint32" else "float"
        format = plain_format(name, texels.shape[3], scalar)
        assert format
        return TextureData(format, (texels.shape[2], texels.shape[1]), (texels,), swizzle=swizzle)

    @property
    def shape(self) -> tuple[int, int, int, int]:
        return len(self.levels[0]), self.size[1], self.size[0], self.format.channels


def check_size(width: int, height: int, count: int = 1) -> None:
    if min(width, height, count) < 1:
        raise ValueError("its header says that it has no pixels")
    if width * height * count > MAX_PIXELS:
        raise ValueError(TOO_LARGE)


def swizzled(texels: Array, swizzle: str, one: float) -> Array:
    """Four channels. Those that `texels` lacks are 0, or `one` for alpha."""
    result = np.empty((*texels.shape[:-1], 4), texels.dtype)
    for index, source in enumerate(swizzle):
        channel = "rgba01".index(source)
        result[..., index] = texels[..., channel] if channel < texels.shape[-1] else one * (source in "a1")
    return result
