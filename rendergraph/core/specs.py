"""Each kind of resource at a known size: all that the planner knows of one."""

from abc import ABC, abstractmethod
from dataclasses import KW_ONLY
from typing import ClassVar, Literal, NamedTuple

from rendergraph.core.checks import Size
from rendergraph.core.formats import Format
from rendergraph.core.records import record
from rendergraph.core.spaces import Space

Extent = tuple[int, int, int]
Resolve = Literal["average", "min", "max", "first"]
# What a shader needs of an image's size: a subpass input has a texel for each "pixel", and a 1D texture is one "row".
Shape = Literal["any", "pixel", "row"]


class Part(NamedTuple):
    """A range of mips and a range of layers."""

    mip: int
    mips: int
    layer: int
    layers: int


@record
class ResourceSpec(ABC):
    """A grid of subresources, which is one cell for all but images. A set is a mask: bit `mip * layers + layer`."""

    kind: ClassVar[str]  # as messages call it
    has_layout: ClassVar[bool] = False

    name: str
    _: KW_ONLY
    mips: int = 1
    optional_mips: int = 0  # further ones that it has at a larger size of the renderer, and that passes may name
    layers: int = 1
    samples: int = 1
    clear: tuple[float, ...] = (0,)
    persistent: bool = False  # a frame starts with the content that the last one left
    retained: bool = False  # has memory of its own, outside any plan, and is in GENERAL layout between frames
    concurrent: bool = False  # an image that both queues use. Every buffer is fit for that.

    @abstractmethod
    def part_bytes(self, part: Part) -> int:
        """The bytes of one mip of some layers, with tight rows."""

    @property
    def whole(self) -> int:
        return (1 << self.mips * self.layers) - 1

    def mask(self, part: Part) -> int:
        row = ((1 << part.layers) - 1) << part.layer
        if part.mips == 1:
            return row << part.mip * self.layers
        return sum(row << mip * self.layers for mip in range(part.mip, part.mip + part.mips))

    def parts(self, mask: int) -> list[Part]:
        """Few rectangles that make up `mask`."""
        if mask == self.whole:
            return [Part(0, self.mips, 0, self.layers)]
        runs: dict[tuple[int, int], list[Part]] = {}
        for mip in range(self.mips):
            row = mask >> mip * self.layers & (1 << self.layers) - 1
            while row:
                layer = (row & -row).bit_length() - 1
                layers = (~(row >> layer) & (row >> layer) + 1).bit_length() - 1
                row &= ~((1 << layers) - 1 << layer)
                above = runs.setdefault((layer, layers), [])
                if above and above[-1].mip + above[-1].mips == mip:
                    above[-1] = above[-1]._replace(mips=above[-1].mips + 1)
                else:
                    above.append(Part(mip, 1, layer, layers))
        return sorted(part for parts in runs.values() for part in parts)


@record
class ImageSpec(ResourceSpec):
    kind = "image"
    has_layout = True

    format: Format
    extent: Extent
    _: KW_ONLY
    cube: bool = False
    volume: bool = False  # the extent's third part counts slices, which shrink with each mip as layers do not
    space: Space = "default"
    resolve: Resolve | None = None

    @property
    def resolves_by_shader(self) -> bool:
        """Every device averages colour, and takes the first sample of depth and integers. It need not do more."""
        usual = "average" if self.format.scalar == "float" and not self.format.depth else "first"
        return self.samples > 1 and self.resolve not in (None, usual)

    @property
    def bottom_up(self) -> bool:
        """Whether its first row in memory is its bottom. Users' arrays, rectangles and windows start at the top."""
        return self.space == "opengl" and not (self.cube or self.volume)

    @property
    def size(self) -> Size:
        return self.extent[:2]

    def extent_at(self, mip: int) -> Extent:
        width, height, depth = self.extent
        return max(1, width >> mip), max(1, height >> mip), max(1, depth >> mip)

    def size_at(self, mip: int) -> Size:
        return self.extent_at(mip)[:2]

    def part_bytes(self, part: Part) -> int:
        return self.format.nbytes(self.extent_at(part.mip)) * part.layers


@record
class BufferSpec(ResourceSpec):
    kind = "buffer"

    nbytes: int

    def part_bytes(self, part: Part) -> int:
        return self.nbytes
