"""Chains of mips."""

from typing import Literal

from rendergraph.core.formats import Format
from rendergraph.core.specs import Extent

Reduce = Literal["average", "min", "max"]


def chain_length(extent: Extent) -> int:
    """The number of mips down to a single texel."""
    return max(extent).bit_length()


def blit_averages(format: Format, larger: Extent, smaller: Extent) -> bool:
    """Whether a blit gives each texel the mean of those that it covers, on any device."""
    halves = all(above in (below, 2 * below) for above, below in zip(larger, smaller, strict=True))
    return halves and format.blits == "linear"
