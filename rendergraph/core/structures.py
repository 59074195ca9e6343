"""Acceleration structures, and the memory that building one takes, as the planner sees them."""

from dataclasses import field
from typing import Literal, NamedTuple

from rendergraph.core.records import record
from rendergraph.core.rounding import round_up
from rendergraph.core.specs import BufferSpec, Part, ResourceSpec

INSTANCE_BYTES = 64  # VkAccelerationStructureInstanceKHR
TRIANGLE_BYTES = 36  # three corners, with no indices
_TYPICAL_BYTES = 128  # that drivers take for each primitive, for plans that are made with no device


class BuildShape(NamedTuple):
    """All that the size of one tree, and of the scratch memory that builds it, depends on."""

    kind: Literal["triangles", "boxes", "objects"]
    primitives: int
    vertices: int = 0  # of triangles that have indices
    use: Literal["still", "refitted", "each frame"] = "still"


def first_corner(objects: int) -> int:
    """In a table of corners, the indices follow a word for each object, at an offset that a descriptor may have."""
    return round_up(objects, 64)


@record
class StructureSpec(ResourceSpec):
    """The tree over the objects, those of the meshes that passes write, and the tables that hits look into."""

    kind = "acceleration structure"

    objects: int  # that it has room for
    meshes: int
    sources: tuple[str, ...] = ()  # the graph buffers that it is made from
    written: tuple[int, ...] = ()  # the triangles of each mesh whose positions are in one of those
    corners: int = 0  # in its table of indices
    vertices: int = 0  # in the table of each attribute
    attributes: tuple[str, ...] = ()

    @property
    def top(self) -> BuildShape:
        return BuildShape("objects", self.objects)

    @property
    def bottoms(self) -> tuple[BuildShape, ...]:
        return tuple(BuildShape("triangles", count, use="each frame") for count in self.written)

    def part_bytes(self, part: Part) -> int:
        tables = 4 * (self.objects + self.corners) + 16 * self.vertices * len(self.attributes)
        return tables + _TYPICAL_BYTES * (self.objects + sum(self.written))


@record
class BuildInputSpec(BufferSpec):
    """What a build reads, in the form that Vulkan takes."""

    user: str = field(compare=False)  # the pass that needs it, for messages


@record
class ScratchSpec(ResourceSpec):
    """Room for some builds that run at once."""

    kind = "scratch memory"

    builds: tuple[BuildShape, ...]
    user: str = field(compare=False)

    def part_bytes(self, part: Part) -> int:
        return _TYPICAL_BYTES * sum(shape.primitives for shape in self.builds)


class RayGroups(NamedTuple):
    """What a ray pipeline is besides its stages."""

    hit: tuple[tuple[int | None, ...], ...]  # the closest-hit, any-hit and intersection shader, each among its kind
    recursion: int
