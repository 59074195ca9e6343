"""Effects that smooth the steps of edges."""

import numpy as np
from numpy.typing import ArrayLike

from rendergraph.core.checks import Size, pixel_size, refuse, whole
from rendergraph.core.formats import FORMATS
from rendergraph.core.matrices import Matrix
from rendergraph.core.views import previous
from rendergraph.effects.chain import Chain
from rendergraph.effects.options import shader_values
from rendergraph.graph.graph import Graph
from rendergraph.graph.texture import Texture

# Sixteen places in a pixel, each in a row and a column of its own, and each far from the one before.
_JITTER = (np.outer(range(16), (7, 3)) % 16 + 0.5) / 16 - 0.5


def fxaa(graph: Graph, source: str, *, target: str | None = None, name: str | None = None) -> str:
    """Find the steps along edges in a finished picture, and blend across them. It belongs after `tonemap`."""
    return Chain("fxaa", graph, source, target, name).finish("fxaa", source=source)


def taa(
    graph: Graph,
    source: str,
    motion: str | None = None,
    *,
    feedback: float = 0.9,
    target: str | None = None,
    name: str | None = None,
) -> str:
    """Average frames that were drawn with `jitter`. `feedback` is the most that earlier frames may weigh, up to 0.99.

    `motion` is a float image of each pixel's uv now minus its uv a frame ago, both without jitter. Without it, the
    picture is taken to be still.
    """
    chain = Chain("taa", graph, source, target, name, feedback=feedback)
    if motion is not None:
        format = FORMATS[chain.color_image(motion, "motion").format]
        if format.channels < 2 or not format.signed:
            raise refuse("taa: motion", f'needs two signed channels, as in "rg16f", but "{motion}" is "{format.name}".')
    history = chain.image("history", chain.float_format, like=target)
    moved = Texture(np.zeros((1, 1, 2), np.float16)) if motion is None else motion
    return chain.finish("taa", "feedback", also=[history], source=source, motion=moved, history=previous(history))


def jitter(projection: ArrayLike, frame: int, size: Size) -> Matrix:
    """`projection`, moved by less than half a pixel of an image of `size`, differently for each `frame`: for `taa`."""
    matrix = shader_values("jitter", {"projection": projection})["projection"]
    pixels = _JITTER[whole(frame, "jitter: frame", 0, 2**63) % len(_JITTER)]
    matrix[:2] += np.outer(2 * pixels / pixel_size(size, "jitter: size"), matrix[3])
    return Matrix(*matrix.T.ravel().tolist())
