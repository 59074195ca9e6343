"""The words of packed formats as float32 channels, and back."""

from collections.abc import Iterator
from itertools import accumulate

import numpy as np

from rendergraph.core.checks import Array
from rendergraph.core.formats import Format

_HALF_BITS = 15  # a small float is a float16 without its sign and its lowest bits


def unpack_words(words: Array, format: Format) -> Array:
    """The result has one more axis."""
    channels = np.empty((*words.shape, format.channels), np.float32)
    for index, (shift, bits) in enumerate(_fields(format)):
        field = (words >> shift & (1 << bits) - 1).astype(np.uint16)
        is_fraction = format.range == (0, 1)
        channels[..., index] = field / (2**bits - 1) if is_fraction else (field << _HALF_BITS - bits).view(np.float16)
    return channels


def pack_words(channels: Array, format: Format) -> Array:
    """Each number becomes the nearest that the format holds."""
    words = np.zeros(channels.shape[:-1], np.uint32)
    for index, (shift, bits) in enumerate(_fields(format)):
        values = channels[..., index].astype(np.float64)
        field = np.rint(values.clip(0, 1) * (2**bits - 1)) if format.range == (0, 1) else _small_floats(values, bits)
        words |= field.astype(np.uint32) << shift
    return words


def _fields(format: Format) -> Iterator[tuple[int, int]]:
    return zip(accumulate(format.packed, initial=0), format.packed, strict=False)


def _small_floats(values: Array, bits: int) -> Array:
    finite = (np.arange(31 << bits - 5, dtype=np.uint16) << _HALF_BITS - bits).view(np.float16).astype(np.float64)
    return np.searchsorted((finite[:-1] + finite[1:]) / 2, values)
