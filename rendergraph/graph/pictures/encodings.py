"""How DDS and KTX files lay out their texels, and the format in which a GPU gets them."""

import re
from collections.abc import Callable, Mapping
from functools import partial
from itertools import accumulate
from typing import NamedTuple

import numpy as np

from rendergraph.core.checks import Array
from rendergraph.core.formats import BLOCK_FORMATS, FORMATS, Format, plain_format
from rendergraph.core.mips import chain_length
from rendergraph.core.rounding import ceil_div
from rendergraph.core.specs import Extent

Fields = Mapping[str, tuple[int, int]]  # each channel's lowest bit and number of bits, by its letter

_NUMBERS = {"UNORM": "uint", "SRGB": "uint", "SNORM": "int", "UINT": "uint", "SINT": "int", "SFLOAT": "float"}
_NATIVE = {
    name: format
    for format in (*BLOCK_FORMATS.values(), *FORMATS.values())
    if format.compressed or format.packed
    for name in format.vulkan
}
_FEW_CHANNELS = {"R": "rgba", "RG": "rgba", "L": "rrr1", "LA": "rrrg", "A": "000r"}  # and their swizzles


class Encoding(NamedTuple):
    format: Format
    block_bytes: int  # in the file
    convert: Callable[[Array], Array] = np.copy  # from the bytes of blocks to a level
    swizzle: str = "rgba"

    def nbytes(self, extent: Extent, alignment: int = 1) -> int:
        """Each row takes a multiple of `alignment` bytes."""
        columns, rows, count = self.format.blocks(extent)
        return ceil_div(columns * self.block_bytes, alignment) * alignment * rows * count

    def level(self, data: bytes, offset: int, extent: Extent, alignment: int = 1) -> Array:
        columns, rows, count = self.format.blocks(extent)
        nbytes = self.nbytes(extent, alignment)
        require(data, offset + nbytes)
        padded = np.frombuffer(data, np.uint8, nbytes, offset).reshape(count, rows, -1)
        return self.convert(padded[..., : columns * self.block_bytes].reshape(count, rows, columns, -1))


def require(data: bytes, nbytes: int) -> None:
    if len(data) < nbytes:
        raise ValueError(f"it is truncated: it has {len(data):,} bytes, and needs at least {nbytes:,}")


def unsupported(name: str) -> ValueError:
    return ValueError(f"its format, {name}, is not supported. Save it in another, such as BC7 or RGBA8")


def mip_extents(width: int, height: int, depth: int, count: int) -> list[Extent]:
    """At least one, and none beyond a single texel."""
    count = min(max(count, 1), chain_length((width, height, depth)))
    return [(max(1, width >> mip), max(1, height >> mip), max(1, depth >> mip)) for mip in range(count)]


def native(format: Format) -> Encoding:
    return Encoding(format, format.block_bytes)


def named_encoding(name: str, shown: str = "") -> Encoding:
    """`name` is spelt as a VkFormat's, and may also have the channels L, for grey, and X, for padding."""
    if name in _NATIVE:
        return native(_NATIVE[name])
    if name == "E5B9G9R9_UFLOAT_PACK32":
        return Encoding(FORMATS["rgba16f"], 4, _from_shared_exponent)
    match = re.fullmatch(r"((?:[RGBALXD]\d+)+)_([A-Z]+)(_PACK\d+)?", name)
    if not match:
        raise unsupported(shown or name)
    parts = re.findall(r"(\D)(\d+)", match[1].replace("D", "R"))[:: -1 if match[3] else 1]
    shifts = list(accumulate((int(bits) for _, bits in parts), initial=0))
    fields = {letter: (shift, int(bits)) for (letter, bits), shift in zip(parts, shifts, strict=False) if letter != "X"}
    return field_encoding(fields, shifts[-1], match[2], shown or name)


def field_encoding(fields: Fields, bits: int, number: str, name: str) -> Encoding:
    """Texels of `bits` bits, whose channels are all numbers of one kind."""
    widest = max((width for _, width in fields.values()), default=0)
    whole = widest in (8, 16, 32) and all(width == widest and not shift % width for shift, width in fields.values())
    whole &= bits % max(widest, 1) == 0
    if not fields or bits % 8 or number not in _NUMBERS or not (whole or (number == "UNORM" and bits <= 32)):
        raise unsupported(name)
    present = "".join(letter for letter in "RGBLA" if letter in fields)
    letters = present if present in _FEW_CHANNELS and number != "SRGB" else "LLLA" if "L" in fields else "RGBA"
    dtype = f"{_NUMBERS[number]}{max(8, 1 << (widest - 1).bit_length())}"
    scalar = _NUMBERS[number] if number.endswith("INT") else "float"
    format = plain_format(dtype, len(letters), scalar, number == "SRGB")
    if format is None:
        raise unsupported(name)
    convert = partial(_gathered, [fields.get(letter) for letter in letters], format, whole)
    return Encoding(format, bits // 8, convert, _FEW_CHANNELS.get(letters, "rgba"))


def _gathered(fields: list[tuple[int, int] | None], format: Format, whole: bool, blocks: Array) -> Array:
    texels = np.zeros((*blocks.shape[:-1], format.channels), format.dtype)
    source = blocks.view(format.dtype) if whole else _words(blocks)
    for channel, field in enumerate(fields):
        if field is None:
            texels[..., channel] = format.one * (channel == 3)
            continue
        shift, most = field[0], 2 ** field[1] - 1
        texels[..., channel] = (
            source[..., shift // field[1]] if whole else np.rint((source >> shift & most) * (format.one / most))
        )
    return texels


def _words(blocks: Array) -> Array:
    return np.pad(blocks, [(0, 0)] * 3 + [(0, 4 - blocks.shape[-1])]).view("<u4")[..., 0]


def _from_shared_exponent(blocks: Array) -> Array:
    words = _words(blocks)
    scale = np.exp2((words >> 27).astype(np.float32) - 24)
    return np.stack([*((words >> shift & 511) * scale for shift in (0, 9, 18)), np.ones_like(scale)], -1).astype("f2")
