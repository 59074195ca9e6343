"""Effects that smooth the steps of edges."""

import numpy as np
from numpy.typing import ArrayLike
from pyglm import glm

from rendergraph.effects.chain import Chain
from rendergraph.effects.options import shader_values
from rendergraph.graph.checks import Size, pixel_size, refuse, whole
from rendergraph.graph.graph import Graph
from rendergraph.graph.resources import previous
from rendergraph.graph.texture import Texture

_JITTER_PERIOD = 16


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
        format = chain.color_image(motion, "motion").format
        if format.channels < 2 or not format.dtype.startswith("float"):
            raise refuse("taa: motion", f'needs two signed channels, as in "rg16f", but "{motion}" is "{format.name}".')
    history = chain.image("history", chain.float_format, like=target)
    moved = Texture(np.zeros((1, 1, 2), np.float16)) if motion is None else motion
    return chain.finish("taa", "feedback", also=[history], source=source, motion=moved, history=previous(history))


def jitter(projection: ArrayLike, frame: int, size: Size) -> glm.mat4x4:
    """`projection`, moved by less than half a pixel of an image of `size`, differently for each `frame`: for `taa`."""
    matrix = shader_values("jitter", {"projection": projection})["projection"]
    index = whole(frame, "jitter: frame", 0, 2**63) % _JITTER_PERIOD + 1
    for row, (base, side) in enumerate(zip((2, 3), pixel_size(size, "jitter: size"), strict=True)):
        matrix[row] += matrix[3] * (2 * _halton(index, base) - 1) / side
    return glm.mat4(*matrix.T.ravel().tolist())


def _halton(index: int, base: int) -> float:
    """The digits of `index`, mirrored at the point: any run of these covers 0 to 1 evenly."""
    return (index % base + _halton(index // base, base)) / base if index else 0.0
