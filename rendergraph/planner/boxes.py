"""The texels that a view picks within a mip: a rectangle, a volume's slice, or both.

Barriers and layouts know only whole mips of layers. So to write a box is to use all of its mip, and keep the rest.
"""

from rendergraph.core.errors import GraphError
from rendergraph.core.specs import ImageSpec, ResourceSpec
from rendergraph.core.views import Box, View, edges_of


def box_of(view: View, resource: ResourceSpec, where: object) -> Box | None:
    """None where that is all of them."""
    if not isinstance(resource, ImageSpec):
        if view.rect:
            raise GraphError(f'{where}: "{view.name}" is a {resource.kind}, and rect= is for images.')
        return None
    one_slice = resource.volume and view.layer is not None
    if not (view.rect or one_slice):
        return None
    extent = width, height, depth = resource.extent_at(view.mip or 0)
    left, top, right, bottom = edges_of(view, (width, height))
    if not (0 <= left < right <= width and 0 <= top < bottom <= height):
        floats = any(isinstance(part, float) for part in view.rect or ())
        fix = "A float is a fraction of the image: give pixels as ints." if floats else "Keep it inside the image."
        raise GraphError(f"{where}: {view} is empty, or reaches outside {width}x{height}. {fix}")
    offset = left, height - bottom if resource.bottom_up else top, (view.layer or 0) * one_slice
    box = Box(offset, (right - left, bottom - top, 1 if one_slice else depth))
    return None if box.extent == extent else box
