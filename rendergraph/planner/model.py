"""The planner's vocabulary. The enums have Vulkan's values, so a plan can be recorded as it stands."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from enum import IntEnum, IntFlag
from typing import Literal, NamedTuple

from rendergraph.binding.access import Role
from rendergraph.errors import Site
from rendergraph.formats import Format
from rendergraph.graph.checks import Size
from rendergraph.graph.resources import View
from rendergraph.spirv import Stage as ShaderStage

DEPTH_LOCATION = -1


class Stage(IntFlag):
    INDIRECT = 0x2
    VERTEX = 0x8
    GEOMETRY = 0x40
    FRAGMENT = 0x80
    EARLY_TESTS = 0x100
    LATE_TESTS = 0x200
    COLOR_OUTPUT = 0x400
    COMPUTE = 0x800
    TRANSFER = 0x1000
    ALL_COMMANDS = 0x10000
    INDEX_INPUT = 1 << 36
    VERTEX_INPUT = 1 << 37


class Memory(IntFlag):
    INDIRECT_READ = 0x1
    INDEX_READ = 0x2
    VERTEX_READ = 0x4
    UNIFORM_READ = 0x8
    COLOR_READ = 0x80
    COLOR_WRITE = 0x100
    DEPTH_READ = 0x200
    DEPTH_WRITE = 0x400
    TRANSFER_READ = 0x800
    TRANSFER_WRITE = 0x1000
    ANY_READ = 0x8000
    ANY_WRITE = 0x10000
    SAMPLED_READ = 1 << 32
    STORAGE_READ = 1 << 33
    STORAGE_WRITE = 1 << 34


class Layout(IntEnum):
    UNDEFINED = 0  # also what a buffer has
    GENERAL = 1
    TRANSFER_SOURCE = 6
    TRANSFER_TARGET = 7
    DEPTH_READ_STENCIL_WRITE = 1000117000
    READ_ONLY = 1000314000
    ATTACHMENT = 1000314001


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


class Use(NamedTuple):
    """One step's use of some subresources. For a target, `clear`, `reads` and `store` are its load and store ops."""

    resource: str
    mask: int
    role: Role
    writes: bool = False
    reads: bool = True  # the content from before the step must be there
    observes: bool = True  # that content can affect other resources, not only survive in this one
    view: View | None = None  # as the user wrote it; `resource` may be a stand-in for what it names
    stages: frozenset[ShaderStage] = frozenset()
    location: int = 0
    stencil_only: bool = False
    resolved: bool = False
    clear: tuple[float, ...] | None = None
    store: bool = True
    layout: Layout = Layout.UNDEFINED

    def in_layout(self, layout: Layout) -> "Use":
        return Use(*self[:-1], layout)


class Step(NamedTuple):
    """A pass, a level of a mip chain, or work that the planner added. The last step, "end", holds what is read back."""

    name: str
    kind: Literal["render", "compute", "copy", "custom", "clear", "resolve", "history", "end"]
    uses: tuple[Use, ...]
    declared: bool = False  # `name` is a pass of the graph
    once: bool = False
    site: Site | None = None

    def using(self, uses: Iterable[Use]) -> "Step":
        return Step(self.name, self.kind, tuple(uses), self.declared, self.once, self.site)


class Barrier(NamedTuple):
    resource: str | None  # None: all memory, for writes to another resource in the same bytes
    mask: int
    source_stages: int
    source_access: int
    target_stages: int
    target_access: int
    old: Layout
    new: Layout
    reason: str

    @property
    def scopes(self) -> tuple[int, int, int, int]:
        return self.source_stages, self.source_access, self.target_stages, self.target_access


class Wave(NamedTuple):
    """One barrier call, then steps that do not depend on each other."""

    barriers: tuple[Barrier, ...]
    steps: tuple[Step, ...]


class Requirement(NamedTuple):
    nbytes: int
    alignment: int
    memory_type: int = 0


class Heap(NamedTuple):
    nbytes: int
    alignment: int
    memory_type: int


class Placement(NamedTuple):
    """Where a transient resource lies, and from which wave to which it is live."""

    heap: int
    offset: int
    nbytes: int
    first: int
    last: int


@dataclass(frozen=True)
class Request:
    """What varies between the plans of one graph."""

    size: Size
    disabled: frozenset[str] = frozenset()
    baked: frozenset[str] = frozenset()  # `once` passes whose outputs are up to date
    read: frozenset[View] = frozenset()
    alias: bool = True


@dataclass(frozen=True)
class Schedule:
    """A frame, ready to record.

    Its barriers assume that the frame before it ran the same schedule. When the schedule changes, and around uploads
    and reads between frames, the renderer puts a barrier that waits for everything.
    """

    waves: tuple[Wave, ...]
    resources: Mapping[str, Resource]  # every one that is declared, and the planner's own
    roles: Mapping[str, frozenset[Role]]  # of those in use
    placements: Mapping[str, Placement]
    heaps: tuple[Heap, ...]
    culled: tuple[str, ...]

    @property
    def steps(self) -> list[Step]:
        return [step for wave in self.waves for step in wave.steps]
