"""Effects that need to know where things are: from a depth image or a mask."""

from collections.abc import Sequence

from numpy.typing import ArrayLike

from rendergraph.core.checks import refuse
from rendergraph.core.formats import FORMATS
from rendergraph.core.state import Sampler
from rendergraph.core.views import View
from rendergraph.effects.chain import Chain
from rendergraph.graph.graph import Graph

_UNFILTERED = Sampler("nearest")  # not every device can filter depth


def ssao(
    graph: Graph,
    source: str,
    depth: str,
    *,
    projection: ArrayLike | None = None,
    radius: float = 0.5,
    strength: float = 1.0,
    target: str | None = None,
    name: str | None = None,
) -> str:
    """Darken `source` where the surfaces in `depth` shade each other from ambient light.

    `projection` is the matrix that `depth` was drawn with; without it, `graph["projection"]` is followed. `radius` is
    how far away a surface still shades, in the scene's units. The light that is left is raised to the power `strength`.
    """
    given = {} if projection is None else {"projection": projection}
    chain = Chain("ssao", graph, source, target, name, radius=radius, strength=strength, **given)
    format = FORMATS[chain.flat_image(depth, "depth").format]
    if not format.depth and format.name != "r32f":
        raise refuse("ssao: depth", f'needs a depth image, or "r32f", but "{depth}" is "{format.name}".')
    # Only names tell the output of draw_scene from a copy of a depth buffer, which has the same format.
    if depth.endswith("/depth") and f"{(scene := depth.removesuffix('/depth'))}/outputs z" in graph.frame_buffer:
        raise refuse("ssao: depth", f'"{depth}" holds distances. Give it the scene\'s depth buffer, "{scene}/z".')
    noisy, texels = chain.image("noisy", "r8", like=depth), (depth, _UNFILTERED)
    chain.step("noisy", "ssao_gather", noisy, "projection", "radius", depth=texels)
    return chain.finish("ssao", "projection", "radius", "strength", source=source, depth=texels, noisy=noisy)


def outline(
    graph: Graph,
    source: str,
    mask: str,
    *,
    width: float = 3.0,
    color: Sequence[float] = (1.0, 0.6, 0.1),
    target: str | None = None,
    name: str | None = None,
) -> str:
    """Draw a line round the outside of `mask`, `width` pixels wide (up to 64) whatever the shape or its distance.

    A pixel is inside where the mask's stencil or unsigned integer is not 0, or where its first colour is above a half.
    """
    chain = Chain("outline", graph, source, target, name, width=width, color=color)
    format = FORMATS[chain.flat_image(mask, "mask").format]
    if format.name == "depth" or format.scalar == "int":
        raise refuse("outline: mask", f'needs a stencil, colours or unsigned integers, not "{format.name}".')
    shader = "outline_uint" if format.stencil or format.scalar == "uint" else "outline_float"
    across = chain.image("across", "r8ui")
    chain.step("across", shader, across, "width", mask=(View(mask, stencil=format.stencil), _UNFILTERED))
    return chain.finish("outline", "width", "color", source=source, across=across)
