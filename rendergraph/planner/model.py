"""The planner's vocabulary."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from rendergraph.core.accesses import QueueName, Role, Traits
from rendergraph.core.checks import Size
from rendergraph.core.errors import Site
from rendergraph.core.mips import Reduce
from rendergraph.core.outline import Disabled, GroupSpec
from rendergraph.core.specs import ResourceSpec
from rendergraph.core.stages import Stage
from rendergraph.core.synchronisation import Layout
from rendergraph.core.views import Box, View

DEPTH_LOCATION = -1


class Use(NamedTuple):
    """One step's use of some subresources. For a target, `clear`, `reads` and `store` are its load and store ops."""

    resource: str
    mask: int
    role: Role
    writes: bool = False
    reads: bool = True  # the content from before the step must be there
    observes: bool = True  # that content can affect other resources, not only survive in this one
    view: View | None = None  # as the user wrote it; `resource` may be a stand-in for what it names
    stages: frozenset[Stage] = frozenset()
    location: int = 0
    stencil_only: bool = False
    resolved: bool = False
    clear: tuple[Any, ...] | None = None
    store: bool = True
    box: Box | None = None  # the texels that it touches, if not all. Then a write also `reads`, to keep the rest
    layout: Layout = Layout.UNDEFINED

    @property
    def clears_in_part(self) -> bool:
        """Its `clear` has None for the depth or the stencil, which stays."""
        return None in (self.clear or ())

    def in_layout(self, layout: Layout) -> "Use":
        return self if layout is self.layout else Use(*self[:-1], layout)


class Step(NamedTuple):
    """A pass, a level of a mip chain, or work that the planner added. The last step, "end", holds what is read back."""

    name: str
    kind: str  # a pass's, or the planner's own: "copy", "clear", "resolve", "history", "loop", "turn" or "end"
    uses: tuple[Use, ...]
    declared: bool = False  # `name` is a pass of the graph
    once: bool = False
    site: Site | None = None
    traits: Traits = Traits.NONE
    reduce: Reduce = "average"  # of a copy that is drawn
    loop: GroupSpec | None = None  # that it begins or ends a turn of. A copy with one runs only after an odd number.
    queue: QueueName = "main"

    def using(self, uses: Iterable[Use]) -> "Step":
        """Itself if nothing changes, which is what most of the planner's steps do to most passes."""
        return self if (new := tuple(uses)) == self.uses else Step(self.name, self.kind, new, *self[3:])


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


class Submission(NamedTuple):
    """Waves of one queue. They start once the submission `after`, an earlier one to the other queue, has ended."""

    queue: QueueName
    waves: tuple[int, ...]
    after: int | None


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
    disabled: Disabled = frozenset()
    up_to_date: frozenset[str] = frozenset()  # the `once` passes that need not run
    read: frozenset[View] = frozenset()
    alias: bool = True
    one_queue: bool = False  # the device has no second
    resolves_integers: bool = True  # its attachments take their first sample
    confined: frozenset[str] = frozenset()  # the retained images that only the main queue may use
    built: frozenset[str] = frozenset()  # the acceleration structures that need no build
    shown: View | None = None  # what a window gets in place of the output


@dataclass(frozen=True)
class Schedule:
    """A frame, ready to record.

    Its barriers assume that the frame before it ran the same schedule. When the schedule changes, and around uploads
    and reads between frames, the renderer puts a barrier that waits for everything.

    A loop lies between two waves with one step each, "loop" and "turn". The barriers of the second are its back edge:
    after them, the next turn goes on behind the first, with the names of each swapped pair exchanged.

    The waves are in an order that one queue could follow. The first and the last submission are the main queue's.
    """

    waves: tuple[Wave, ...]
    submissions: tuple[Submission, ...]
    resources: Mapping[str, ResourceSpec]  # every one that is declared, and the planner's own
    roles: Mapping[str, frozenset[Role]]  # of those in use
    placements: Mapping[str, Placement]
    heaps: tuple[Heap, ...]
    culled: tuple[str, ...]
    groups: Mapping[str, tuple[str, ...]] = field(default_factory=dict)  # around each pass, outermost first

    @property
    def stand_ins(self) -> dict[str, str]:
        """For each of the planner's own resources that a pass reads, the declared one that it stands for."""
        names = {f"previous({name})": name for name in self.resources}
        names |= {f"resolved({name})": names.get(name, name) for name in self.resources}
        return {own: name for own, name in names.items() if own in self.resources}

    def waves_of(self, submission: Submission) -> list[Wave]:
        return [self.waves[index] for index in submission.waves]

    @property
    def steps(self) -> list[Step]:
        return [step for wave in self.waves for step in wave.steps]

    @property
    def passes(self) -> list[str]:
        """The names of the declared passes that run, in order."""
        return list(dict.fromkeys(step.name for step in self.steps if step.declared))
