"""Radiance's .hdr pictures."""

import re

import numpy as np

from rendergraph.graph.pictures.data import TextureData, check_size, swizzled

MAGIC = b"#?"

_RESOLUTION = re.compile(rb"\n\r?\n([-+])([XY]) +(\d{1,18}) +([-+])(?!\2)[XY] +(\d{1,18}) *\r?\n")


def read_radiance(data: bytes, upright: bool) -> TextureData:
    found = _RESOLUTION.search(data)
    if not found:
        raise ValueError("it is truncated or damaged: its header gives no size")
    if b"FORMAT=32-bit_rle_xyze" in data[: found.start()]:
        raise ValueError("it holds XYZ colours, which are not supported. Save it as RGB")
    outer, axis, lines, inner, length = found.groups()
    check_size(int(length), int(lines))
    from imagecodecs import RgbeError, rgbe_decode

    colour = np.empty((int(lines), int(length), 3), np.float32)
    try:
        rgbe_decode(data[found.end() :], header=False, rle=True, out=colour)
    except (RgbeError, ValueError):
        raise ValueError("it is truncated or damaged: its pixels do not fill its size") from None
    if upright:  # y points up
        colour, (y, x) = (colour, (outer, inner)) if axis == b"Y" else (colour.swapaxes(0, 1), (inner, outer))
        colour = colour[:: 1 if y == b"-" else -1, :: 1 if x == b"+" else -1]
    return TextureData.of(swizzled(colour, "rgb1", 1)[None])
