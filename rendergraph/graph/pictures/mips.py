"""A texture's mips, made here for a device that cannot draw them. They follow shaders/builtin/resample."""

from dataclasses import replace

import numpy as np

from rendergraph.core.checks import Array
from rendergraph.graph.pictures.data import TextureData


def with_mips(data: TextureData, count: int, volume: bool) -> TextureData:
    """`data` has one level of plain numbers. The result has `count`."""
    format, levels = data.format, [data.levels[0]]
    texels = np.maximum(levels[0] / format.one, format.range[0]) if format.range else levels[0].astype(float)
    if format.srgb:
        colour = texels[..., :3]
        colour[...] = np.where(colour <= 0.04045, colour / 12.92, ((colour + 0.055) / 1.055) ** 2.4)
    while len(levels) < count:
        for axis in range(0 if volume else 1, 3):
            texels = _halved(texels, axis)
        level = texels.copy()
        if format.srgb:
            light = level[..., :3]
            light[...] = np.where(light <= 0.0031308, 12.92 * light, 1.055 * light ** (1 / 2.4) - 0.055)
        levels.append((np.rint(level * format.one) if format.range else level).astype(format.dtype))
    return replace(data, levels=tuple(levels))


def _halved(texels: Array, axis: int) -> Array:
    """Each texel is the mean of those that it covers: two, or parts of three along an odd side."""
    rows = np.moveaxis(texels, axis, -1)
    half, is_odd = divmod(rows.shape[-1], 2)
    if not half:
        return texels
    if is_odd:
        at = np.arange(half)
        rows = ((half - at) * rows[..., :-1:2] + half * rows[..., 1::2] + (at + 1) * rows[..., 2::2]) / (2 * half + 1)
    else:
        rows = (rows[..., ::2] + rows[..., 1::2]) / 2
    return np.asarray(np.moveaxis(rows, -1, axis))
