"""EAC's blocks of one or two channels. They hold 11 bits, of which the libraries that decode them keep 8."""

import numpy as np

from rendergraph.core.checks import Array

_BELOW = -np.array([
    (3, 6, 9, 15), (3, 7, 10, 13), (2, 5, 8, 13), (2, 4, 6, 13), (3, 6, 8, 12), (3, 7, 9, 11), (4, 7, 8, 11),
    (3, 5, 8, 11), (2, 6, 8, 10), (2, 5, 8, 10), (2, 4, 8, 10), (2, 5, 7, 10), (3, 4, 7, 10), (1, 2, 3, 10),
    (4, 6, 8, 9), (3, 5, 7, 9),
], np.int16)  # fmt: skip
_MODIFIERS = np.hstack([_BELOW, -1 - _BELOW])


def decode_eac(blocks: Array, signed: bool) -> Array:
    """Blocks of shape (rows, columns, bytes) as normalised texels of 16 bits."""
    rows, columns, _ = blocks.shape
    parts = np.ascontiguousarray(blocks).reshape(rows, columns, -1, 8)
    codes = np.concatenate([(parts.view(">u8") >> shift & 7).astype(np.uint8) for shift in range(45, -1, -3)], axis=-1)
    base, options = parts[..., :1], parts[..., 1:2]
    steps = _MODIFIERS[options & 15, codes] * np.maximum((options >> 4).astype(np.int16) * 8, 1)
    if signed:
        values = (base.view(np.int8).clip(-127).astype(np.int16) * 8 + steps).clip(-1023, 1023)
        texels = np.sign(values) * (abs(values) << 5 | abs(values) >> 5)
    else:
        values = (base.astype(np.int16) * 8 + 4 + steps).clip(0, 2047).astype(np.uint16)
        texels = values << 5 | values >> 6
    by_columns: Array = texels.reshape(rows, columns, -1, 4, 4)
    return by_columns.transpose(0, 4, 1, 3, 2).reshape(4 * rows, 4 * columns, -1)
