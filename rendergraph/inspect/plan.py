"""A plan as users see it."""

from collections.abc import Callable

from rendergraph.binding.binder import Binder
from rendergraph.binding.bound import BoundGraph
from rendergraph.core.accesses import Role
from rendergraph.core.checks import Size, pixel_size
from rendergraph.core.errors import BindingError, GraphError
from rendergraph.core.names import Named
from rendergraph.graph.graph import Graph
from rendergraph.inspect.drawing import as_svg
from rendergraph.inspect.flow import as_graphviz, as_mermaid
from rendergraph.inspect.text import as_text
from rendergraph.planner.model import Request, Schedule, Use
from rendergraph.planner.pipeline import estimate, schedule

_NOT_RUN = "the plan runs no pass"


class Plan:
    """What a frame does: its passes, barriers and memory. `str(plan)` lists all of it; a notebook draws it."""

    def __init__(self, schedule: Schedule) -> None:
        self._schedule = schedule

    @property
    def passes(self) -> list[str]:
        """The names of the passes that run, in order."""
        return self._schedule.passes

    @property
    def culled(self) -> list[str]:
        """The names of the enabled passes that nothing needs."""
        return list(self._schedule.culled)

    @property
    def queues(self) -> dict[str, str]:
        """For each pass that runs, "main" or "async"."""
        return Named({step.name: step.queue for step in self._schedule.steps if step.declared}, _NOT_RUN)

    @property
    def reads(self) -> dict[str, set[str]]:
        """For each pass that runs, the images and buffers whose content it uses."""
        return self._names(lambda use: use.reads and (use.observes or not use.writes))

    @property
    def writes(self) -> dict[str, set[str]]:
        """For each pass that runs, the images and buffers that it writes."""
        return self._names(lambda use: use.writes)

    def _names(self, counts: Callable[[Use], bool]) -> dict[str, set[str]]:
        names = Named[str, set[str]]({name: set() for name in self.passes}, _NOT_RUN)
        stand_ins = self._schedule.stand_ins
        for step in (step for step in self._schedule.steps if step.declared):
            uses = (use for use in step.uses if counts(use) and (use.view or use.role is not Role.RESOLVE))
            names[step.name] |= {stand_ins.get(use.resource, use.resource) for use in uses}
        return names

    @property
    def transient_bytes(self) -> int:
        """The memory that transient images and buffers share. The output and persistent ones are not among them."""
        return sum(heap.nbytes for heap in self._schedule.heaps)

    @property
    def unaliased_bytes(self) -> int:
        """What they would need if none shared memory."""
        return sum(placement.nbytes for placement in self._schedule.placements.values())

    def graphviz(self) -> str:
        """The passes and what flows between them, in Graphviz's DOT language."""
        return as_graphviz(self._schedule)

    def mermaid(self) -> str:
        """The passes and what flows between them, as a Mermaid flowchart."""
        return as_mermaid(self._schedule)

    def _repr_svg_(self) -> str:
        return as_svg(self._schedule)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Plan) and other._schedule is self._schedule

    def __hash__(self) -> int:
        return id(self._schedule)

    def __str__(self) -> str:
        return as_text(self._schedule)

    def __repr__(self) -> str:
        return f"<Plan of {len(self.passes)} passes, {self.transient_bytes:,} transient bytes>"


def plan(graph: Graph, size: Size) -> Plan:
    """The plan of a graph's first frame, made with no GPU. Its sizes in bytes are estimates."""
    binder, size = Binder(graph), pixel_size(size, "plan: size")
    binder.graph.announce_frame(size)
    try:
        return Plan(first_schedule(binder.bound(), Request(size, binder.graph.disabled)))
    except (GraphError, BindingError) as error:
        binder.graph.explain(error)
        raise


def first_schedule(graph: BoundGraph, request: Request) -> Schedule:
    try:
        planned = schedule(graph.outline, request, estimate)
    except GraphError:
        graph.refuse_missing(request.disabled)  # the likelier cause
        raise
    graph.refuse_missing(request.disabled, planned.culled)
    return planned
