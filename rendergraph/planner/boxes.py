"""The texels that a view picks within a mip: a rectangle, a volume's slice, or both.

Barriers and layouts know only whole mips of layers. So to write a box is to use all of its mip, and keep the rest.
"""

from typing import NamedTuple

from rendergraph.core.errors import GraphError
from rendergraph.core.specs import Extent, ImageSpec, Part, ResourceSpec
from rendergraph.core.views import Box, View, edges_of


class Place(NamedTuple):
    """One end of a copy."""

    resource: ResourceSpec
    part: Part
    box: Box | None = None

    def level(self, mip: int) -> "Place":
        """Counted from its first mip."""
        return self._replace(part=self.part._replace(mip=self.part.mip + mip, mips=1))

    @property
    def extent(self) -> Extent:
        assert isinstance(self.resource, ImageSpec)
        return self.box.extent if self.box else self.resource.extent_at(self.part.mip)

    @property
    def planes(self) -> int:
        """Layers or slices."""
        return self.part.layers * self.extent[2]

    @property
    def is_volume(self) -> bool:
        return is_volume(self.resource) and not (self.box and self.box.is_slice)

    @property
    def nbytes(self) -> int:
        if self.box and isinstance(self.resource, ImageSpec):
            return self.resource.format.nbytes(self.box.extent) * self.part.layers
        return self.resource.part_bytes(self.part)


def is_volume(resource: ResourceSpec) -> bool:
    return isinstance(resource, ImageSpec) and resource.volume


def box_of(view: View, resource: ResourceSpec, where: object, *, move_in: bool = False) -> Box | None:
    """None where that is all of them."""
    if not isinstance(resource, ImageSpec):
        if view.rect:
            raise GraphError(f'{where}: "{view.name}" is a {resource.kind}, and rect= is for images.')
        return None
    is_slice = resource.volume and view.layer is not None
    if not (view.rect or is_slice):
        return None
    extent = width, height, depth = resource.extent_at(view.mip or 0)
    left, top, right, bottom = edges_of(view, (width, height))
    if move_in:
        across, down = max(0, right - width), max(0, bottom - height)
        left, top, right, bottom = left - across, top - down, right - across, bottom - down
    if not (0 <= left < right <= width and 0 <= top < bottom <= height):
        floats = any(isinstance(part, float) for part in view.rect or ())
        fix = "A float is a fraction of the image: give pixels as ints." if floats else "Keep it inside the image."
        raise GraphError(f"{where}: {view} is empty, or reaches outside {width}x{height}. {fix}")
    offset = left, height - bottom if resource.bottom_up else top, (view.layer or 0) * is_slice
    box = Box(offset, (right - left, bottom - top, 1 if is_slice else depth), is_slice)
    return box if is_slice or box.extent != extent else None
