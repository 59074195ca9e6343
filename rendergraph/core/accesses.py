"""What a pass does to the graph's resources: all that the planner needs to know of it."""

from dataclasses import field
from enum import Flag, StrEnum, auto
from functools import cached_property
from itertools import chain
from typing import Literal, NamedTuple

from rendergraph.core.errors import Site
from rendergraph.core.mips import Reduce
from rendergraph.core.records import record
from rendergraph.core.specs import Shape
from rendergraph.core.stages import Stage
from rendergraph.core.views import View

QueueName = Literal["main", "async"]


class Role(StrEnum):
    COLOR = "colour target"
    DEPTH = "depth target"
    RESOLVE = "resolve target"
    SAMPLED = "sampled"
    STORAGE = "storage"
    UNIFORM = "uniform"
    VERTEX = "vertices"
    INDEX = "indices"
    INDIRECT = "indirect arguments"
    TRACED = "traced"
    BUILD_INPUT = "build input"
    BUILT = "built"  # an acceleration structure, or the scratch memory for one
    COPY_FROM = "copy source"
    COPY_TO = "copy target"
    CLEAR = "clear"
    CUSTOM = "custom"


class Access(NamedTuple):
    view: View
    role: Role
    writes: bool = False
    reads: bool = True  # false where what is written does not depend on what was there
    stages: frozenset[Stage] = frozenset()
    location: int = 0  # of a colour target
    covers: bool = False  # every texel is sure to be replaced
    stencil_only: bool = False  # a depth target whose depth is not written
    resolved: bool = False  # a multisampled image is wanted with one sample
    channels: int = 4  # the most that the shaders output to a colour target
    shape: Shape = "any"


class Traits(Flag):
    NONE = 0
    RENDERS = auto()  # its targets are attachments, which it can clear as it begins and resolve as it ends
    FILLS_MIPS = auto()  # it becomes a copy for each mip of its last access: from its first, or from the mip above
    EACH_MIP = auto()  # it runs for each mip and layer that its `ChainView`s stand for
    UNSEEN = auto()  # its commands may depend on more than its accesses tell
    ASYNC = auto()  # it may run on a second queue, which can compute and cannot draw


@record
class PassSpec:
    name: str
    kind: str  # picks its recorder; the planner goes by `traits`
    accesses: tuple[Access, ...]
    traits: Traits = Traits.NONE
    once: bool = False
    bypass: tuple[tuple[str, str], ...] = ()
    site: Site | None = field(default=None, compare=False)
    groups: tuple[str, ...] = ()  # from the outermost inwards
    reduce: Reduce = "average"  # how it fills a mip from the one above

    @cached_property
    def names(self) -> tuple[str, ...]:
        """The resources that it names."""
        views = (view for access in self.accesses for view in (access.view, access.view.resolve))
        return *[view.name for view in views if isinstance(view, View)], *chain(*self.bypass)

    @cached_property
    def may_be_async(self) -> bool:
        return Traits.ASYNC in self.traits

    def __str__(self) -> str:
        return f'pass "{self.name}" ({self.site})'
