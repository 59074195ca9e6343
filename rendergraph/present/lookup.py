"""Tells a surface from a size."""

import sys
from typing import cast

from rendergraph.core.checks import Size, is_whole, items, refuse
from rendergraph.present.surface import Surface


def as_surface(target: object) -> Surface | None:
    if is_canvas(target):
        from rendergraph.present.canvas import surface_of

        return surface_of(target)
    # Python 3.11's `isinstance` would run the properties.
    members = {*dir(target)}
    return cast("Surface", target) if members >= {"size", "native", "present"} else None


def is_canvas(target: object) -> bool:
    """A program that has one has imported rendercanvas, and no other should pay for that."""
    base = sys.modules.get("rendercanvas.base")
    return base is not None and isinstance(target, base.BaseRenderCanvas)


def size_of(surface: Surface) -> Size:
    size = surface.size
    sides = size if type(size) is tuple else items(size)
    if len(sides) != 2 or not (is_whole(sides[0]) and is_whole(sides[1])):
        raise refuse("Surface.size", f"must be a width and a height in whole pixels, not {size!r}.")
    return int(sides[0]), int(sides[1])
