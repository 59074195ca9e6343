"""The planner's steps, in order."""

from collections import defaultdict
from collections.abc import Callable
from typing import NamedTuple

from rendergraph.core.accesses import PassSpec, Role
from rendergraph.core.outline import Outline
from rendergraph.core.specs import Part, ResourceSpec
from rendergraph.planner.aliasing import lifetimes, place, predecessors
from rendergraph.planner.barriers import barriers_for
from rendergraph.planner.builds import with_builds
from rendergraph.planner.bypass import enabled_steps
from rendergraph.planner.culling import cull
from rendergraph.planner.history import remembered_masks, with_history
from rendergraph.planner.layouts import with_layouts
from rendergraph.planner.loads import with_clears
from rendergraph.planner.loops import with_partners, with_spares
from rendergraph.planner.model import Request, Requirement, Schedule, Step, Wave
from rendergraph.planner.order import declared_steps, end_step, written_masks
from rendergraph.planner.queues import (
    between_waves,
    breaks_of,
    on_queues,
    submissions_of,
    waits_of,
    while_unordered,
    with_sharing,
)
from rendergraph.planner.recall import Recall
from rendergraph.planner.resolves import with_resolves
from rendergraph.planner.sizes import sized_resources
from rendergraph.planner.waves import events_of, in_waves

Measure = Callable[[ResourceSpec, frozenset[Role]], Requirement]


class Expansion(NamedTuple):
    """The steps of the enabled passes, before any is added or culled."""

    steps: list[Step]
    resources: dict[str, ResourceSpec]
    written: dict[str, int]  # by any pass, enabled or not
    remembered: dict[str, int]  # what some pass writes and some pass reads through `previous`
    results: dict[str, int]  # what must outlast the frame


def expand(outline: Outline, request: Request, recall: Recall | None = None) -> Expansion:
    resources = sized_resources(outline, request.size, request.disabled, recall)
    declared = declared_steps(outline, resources, recall)
    written = written_masks(declared, resources)
    end = end_step(outline, request.read | {request.shown} if request.shown else request.read, written, resources)
    steps = enabled_steps(declared, end, request.disabled, resources, outline.output)

    remembered = remembered_masks([end, *(step for _, each in declared for step in each)])
    # A pass that is switched on again must find its history current.
    off = (each for spec, each in declared if isinstance(spec, PassSpec) and spec.name in request.disabled)
    results = remembered_masks(step for each in off for step in each) if remembered else defaultdict(int)
    results.update({name: resource.whole for name, resource in resources.items() if resource.persistent})
    for use in (use for step in steps if step.once for use in step.uses if use.writes):
        results[use.resource] |= use.mask

    remembered = {name: mask & written[name] for name, mask in remembered.items()}
    return Expansion(steps, resources, written, remembered, results)


def schedule(outline: Outline, request: Request, measure: Measure, recall: Recall | None = None) -> Schedule:
    steps, resources, _, remembered, results = expand(outline, request, recall)
    steps, resources = with_history(steps, resources) if remembered else (steps, resources)
    steps, resources = with_resolves(steps, resources, outline.output, request.resolves_integers)
    steps = with_clears(steps, resources, request.up_to_date, remembered)
    resources = with_spares(steps, resources)
    steps = cull(steps, results, resources)
    steps, resources = with_builds(steps, resources, request.built)
    steps = on_queues(steps, resources, request)
    resources = with_sharing(steps, resources)
    steps = with_layouts(steps, resources)
    waits = waits_of(steps)
    waves = in_waves(steps, breaks_of(steps, waits))
    waits = between_waves(waits, waves)
    touching = with_partners(waves)

    events = events_of(touching)
    roles = {name: frozenset([use.role for _, _, use in each]) for name, each in events.items()}
    transient = {name: (resources[name], used) for name, used in roles.items() if not resources[name].retained}
    needs = (recall or Recall()).needs.get(transient, measure)
    placements, heaps = place(needs, while_unordered(lifetimes(events, touching), waves, waits), request.alias)
    barriers = barriers_for(events, touching, resources, predecessors(placements))

    accounted = request.disabled.union(request.up_to_date, (step.name for step in steps if step.declared))
    culled = tuple(spec.name for spec in outline.passes if spec.name not in accounted)
    ordered = tuple(map(Wave, barriers, map(tuple, waves)))
    groups = {spec.name: spec.groups for spec in outline.passes if spec.groups}
    return Schedule(ordered, submissions_of(waves, waits), resources, roles, placements, heaps, culled, groups)


def estimate(resource: ResourceSpec, roles: frozenset[Role]) -> Requirement:
    """Stands in for a device's memory requirements."""
    nbytes = sum([resource.part_bytes(Part(mip, 1, 0, resource.layers)) for mip in range(resource.mips)])
    return Requirement(nbytes * resource.samples, 256)
