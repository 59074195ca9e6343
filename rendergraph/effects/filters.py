"""Effects that mix each pixel with those around it."""

from numpy.typing import ArrayLike

from rendergraph.core.checks import whole
from rendergraph.core.views import View
from rendergraph.effects.chain import Chain
from rendergraph.effects.options import Preset
from rendergraph.graph.graph import Graph


def kernel(
    graph: Graph, source: str, weights: Preset | ArrayLike, *, target: str | None = None, name: str | None = None
) -> str:
    """The weighted sum of each pixel's neighbours. `weights` is a preset, or a 2D array with odd sides up to 31.

    Row 0 weighs the pixels above, as in `scipy.ndimage.correlate`. "sobel" is the length of the gradient.
    """
    return Chain("kernel", graph, source, target, name, weights=weights).finish("kernel", "weights", source=source)


def gaussian_blur(
    graph: Graph, source: str, *, sigma: float = 2.0, target: str | None = None, name: str | None = None
) -> str:
    """Blur all four channels, across and then down. `sigma` is in pixels, up to 64."""
    chain = Chain("gaussian_blur", graph, source, target, name, sigma=sigma)
    across = chain.image("across", chain.float_format)
    chain.step("across", "gaussian_blur", across, "sigma", source=source, axis=(1, 0))
    return chain.finish("gaussian_blur", "sigma", source=across, axis=(0, 1))


def bloom(
    graph: Graph,
    source: str,
    *,
    threshold: float = 0.8,
    strength: float = 0.5,
    spread: float = 0.65,
    levels: int = 6,
    target: str | None = None,
    name: str | None = None,
) -> str:
    """Add a glow that holds `strength` times the light above `threshold`.

    That light is halved in size `levels` times, and summed on the way back up. `spread`, from 0 to 1, is the share that
    each level hands on to the wider ones. `levels` cannot be adjusted later.
    """
    chain = Chain("bloom", graph, source, target, name, threshold=threshold, strength=strength, spread=spread)
    levels = whole(levels, "bloom: levels", 1, 10)
    glow = chain.image("glow", "rgba16f", scale=0.5, mips=levels)
    mips = [View(glow, mip=level) for level in range(levels)]
    chain.step("bright", "bloom_bright", mips[0], "threshold", source=source)
    for level in range(1, levels):
        chain.step(f"down {level}", "bloom_down", mips[level], source=mips[level - 1])
    for level in reversed(range(levels - 1)):
        chain.step(f"up {level}", "bloom_up", mips[level], "spread", blend="alpha", source=mips[level + 1])
    return chain.finish("bloom", "strength", source=source, glow=mips[0])
