"""Images and buffers at known sizes."""

from dataclasses import dataclass
from typing import NamedTuple

from rendergraph.core.checks import Size
from rendergraph.core.formats import Format


class Part(NamedTuple):
    """A range of mips and a range of layers."""

    mip: int
    mips: int
    layer: int
    layers: int


@dataclass(frozen=True)
class Resource:
    """An image at a known size, or a buffer. A set of its subresources is a mask: bit `mip * layers + layer`."""

    name: str
    format: Format | None = None  # None for a buffer
    nbytes: int = 0  # of a buffer
    size: Size = (1, 1)
    mips: int = 1
    layers: int = 1
    samples: int = 1
    cube: bool = False
    clear: tuple[float, ...] = (0,)
    persistent: bool = False  # a frame starts with the content that the last one left
    retained: bool = False  # has memory of its own, outside any plan, and is in GENERAL layout between frames

    @property
    def whole(self) -> int:
        return (1 << self.mips * self.layers) - 1

    def size_at(self, mip: int) -> Size:
        return max(1, self.size[0] >> mip), max(1, self.size[1] >> mip)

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
