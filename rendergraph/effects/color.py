"""Effects that change each pixel by itself."""

import os

from numpy.typing import ArrayLike

from rendergraph.core.formats import FORMATS
from rendergraph.effects.chain import Chain
from rendergraph.effects.options import Curve
from rendergraph.graph.graph import Graph


def invert(graph: Graph, source: str, *, target: str | None = None, name: str | None = None) -> str:
    """One minus each colour."""
    return Chain("invert", graph, source, target, name).finish("invert", source=source)


def greyscale(graph: Graph, source: str, *, target: str | None = None, name: str | None = None) -> str:
    """The brightness, by the weights of Rec. 709, in all three colours."""
    return Chain("greyscale", graph, source, target, name).finish("greyscale", source=source)


def tonemap(
    graph: Graph,
    source: str,
    *,
    curve: Curve = "aces",
    exposure: float = 1.0,
    target: str | None = None,
    name: str | None = None,
) -> str:
    """Turn linear light into a picture for a display: multiply by `exposure`, apply `curve`, and encode as sRGB.

    Without `target`, the result is "rgba8". A target with an sRGB format ends up with the same bytes.
    """
    chain = Chain("tonemap", graph, source, target, name, curve=curve, exposure=exposure)
    encode = target is None or not FORMATS[graph.frame_buffer[target].format].srgb
    return chain.finish("tonemap", "curve", "exposure", format="rgba8", source=source, encode=encode)


def color_grade(
    graph: Graph,
    source: str,
    lut: ArrayLike | str | os.PathLike[str],
    *,
    amount: float = 1.0,
    target: str | None = None,
    name: str | None = None,
) -> str:
    """Look each colour up in a 3D table: a `.cube` file, or an array indexed as `lut[blue, green, red]`.

    The table spans the colours from 0 to 1, as they are stored. `amount` fades from the source (0) to the table (1).
    """
    chain = Chain("color_grade", graph, source, target, name, lut=lut, amount=amount)
    srgb = FORMATS[graph.frame_buffer[source].format].srgb
    return chain.finish("color_grade", "lut", "amount", source=source, srgb=srgb)
