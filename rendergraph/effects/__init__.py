"""Ready chains of passes: `effect(graph, source, ..., target=None, name=None)` adds one and returns its result's name.

The result is the image `target`, or else a new one of the source's size. The effect's last pass has the same name,
unless both `target` and `name` are given: then it is called `name`. So, with `glow = effects.bloom(graph, "scene")`:

    graph.passes[glow].enabled = False          # readers get the source, and the effect's other passes are culled
    effects.adjust(graph, glow, strength=0.2)   # changes an option in every pass that uses it
"""

from rendergraph.effects.antialiasing import fxaa, jitter, taa
from rendergraph.effects.chain import adjust
from rendergraph.effects.color import color_grade, greyscale, invert, tonemap
from rendergraph.effects.filters import bloom, gaussian_blur, kernel
from rendergraph.effects.geometry import outline, ssao

__all__ = [
    "adjust",
    "bloom",
    "color_grade",
    "fxaa",
    "gaussian_blur",
    "greyscale",
    "invert",
    "jitter",
    "kernel",
    "outline",
    "ssao",
    "taa",
    "tonemap",
]
