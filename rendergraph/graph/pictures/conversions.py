"""A texture's texels in other forms."""

from dataclasses import replace

import numpy as np

from rendergraph.core.checks import Array
from rendergraph.core.errors import missing_extra
from rendergraph.core.formats import BLOCK_FORMATS, FORMATS, Format, plain_format
from rendergraph.core.packed import unpack_words
from rendergraph.graph.pictures.blocks import decode_blocks
from rendergraph.graph.pictures.data import TextureData, swizzled
from rendergraph.tensors.arrays import CudaArray


def decoded_format(format: Format) -> Format:
    """The format in which its texels are an array of numbers."""
    plain = plain_format(format.dtype, 4 if format.packed else format.channels, format.scalar, format.srgb)
    assert plain
    return plain


def decoded(data: TextureData) -> TextureData:
    format = data.format
    if not (format.compressed or format.packed):
        return data
    try:
        levels = tuple(_decoded_level(data, mip) for mip in range(len(data.levels)))
    except ImportError:
        raise missing_extra(f'Decoding the format "{format.name}"', "textures") from None
    return replace(data, format=decoded_format(format), levels=levels)


def _decoded_level(data: TextureData, mip: int) -> Array:
    level = data.levels[mip]
    if data.format.packed:
        return swizzled(unpack_words(level.view("<u4")[..., 0], data.format), "rgba", 1)
    width, height = (max(1, side >> mip) for side in data.size)
    return np.stack([decode_blocks(layer, data.format)[:height, :width] for layer in level])


def as_rgba(data: TextureData) -> TextureData:
    """Four channels that hold what a shader would get."""
    data = decoded(data)
    if data.format.channels == 4 and data.swizzle == "rgba":
        return data
    levels = tuple(swizzled(level, data.swizzle, data.format.one) for level in data.levels)
    return replace(data, format=decoded_format(replace(data.format, channels=4)), levels=levels, swizzle="rgba")


def mirrored(data: TextureData, axis: int) -> TextureData:
    """Axis 1 reverses the rows, and 2 the columns. Compressed blocks cannot be turned, so they are decoded."""
    data = decoded(data) if data.format.compressed else data
    return replace(data, levels=tuple(_reversed(level, axis) for level in data.levels))


def _reversed(level: Array, axis: int) -> Array:
    return CudaArray.flipped(level, axis) if isinstance(level, CudaArray) else np.flip(level, axis).copy()


def in_colour_space(data: TextureData, srgb: bool) -> TextureData:
    """The same numbers, taken as sRGB or as linear. Raises ValueError for those that cannot be sRGB."""
    format = data.format
    if format.srgb == srgb:
        return data
    name = format.name + "_srgb" if srgb else format.name.removesuffix("_srgb")
    if twin := FORMATS.get(name) or BLOCK_FORMATS.get(name):
        return replace(data, format=twin)
    if format.range != (0, 1):
        raise ValueError(f'srgb=True is for colours of 8 or 16 bits, and it holds "{format.name}"')
    data = as_rgba(data)
    if data.format.dtype == "uint8":
        return in_colour_space(data, True)
    # Devices decode only 8 bits. Finer colours are made linear here.
    return replace(
        data, format=FORMATS["rgba16f"], levels=tuple(_linear(level, data.format.one) for level in data.levels)
    )


def _linear(level: Array, one: int) -> Array:
    texels = level / np.float32(one)
    colour = texels[..., :3]
    colour[...] = np.where(colour <= 0.04045, colour / 12.92, ((colour + 0.055) / 1.055) ** 2.4)
    return texels.astype(np.float16)
