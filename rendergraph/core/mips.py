"""Chains of mips."""

from dataclasses import dataclass, replace
from typing import Literal

from rendergraph.core.formats import Format
from rendergraph.core.specs import Extent
from rendergraph.core.views import View

Reduce = Literal["average", "min", "max"]


def chain_length(extent: Extent) -> int:
    """The number of mips down to a single texel."""
    return max(extent).bit_length()


def blit_averages(format: Format, larger: Extent, smaller: Extent) -> bool:
    """Whether a blit gives each texel the mean of those that it covers, on any device."""
    halves = all(above in (below, 2 * below) for above, below in zip(larger, smaller, strict=True))
    return halves and format.blits == "linear"


@dataclass(frozen=True, kw_only=True)
class ChainView(View):
    """One layer of whichever mip a pass is filling, or of the mip `above` that."""

    above: bool = False
    every_layer: bool = False  # the pass runs for each layer, of which `layer` is the first


def at_level(view: View, mip: int, layer: int) -> View:
    """What `view` means while that mip of that layer is filled."""
    return replace(view, mip=mip - view.above, layer=layer) if isinstance(view, ChainView) else view


def at_any_level(view: View | None) -> View | None:
    """The inverse of `at_level`."""
    if isinstance(view, ChainView):
        return replace(view, mip=None, layer=0 if view.every_layer else view.layer)
    return view
