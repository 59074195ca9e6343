"""Serves `previous(name)`: the old content is copied aside before this frame writes over it."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace

from rendergraph.core.accesses import Role
from rendergraph.core.specs import ResourceSpec
from rendergraph.core.views import Previous
from rendergraph.planner.loops import levels, spans
from rendergraph.planner.model import Step, Use


def remembered_masks(steps: Iterable[Step]) -> dict[str, int]:
    masks: dict[str, int] = defaultdict(int)
    for use in [use for step in steps for use in step.uses if type(use.view) is Previous]:
        masks[use.resource] |= use.mask
    return masks


def with_history(steps: list[Step], resources: dict[str, ResourceSpec]) -> tuple[list[Step], dict[str, ResourceSpec]]:
    due = remembered_masks(steps)
    if not due:
        return steps, resources
    asides = {
        name: replace(resources[name], name=f"previous({name})", persistent=False, retained=False) for name in due
    }
    result = []
    loops = spans(steps)
    for index, step in enumerate(steps):
        for use in (use for each in steps[index : loops.get(index, index) + 1] for use in each.uses):
            if use.resource in due:  # as late as possible: any use may write it, if only by clearing it
                result += _copies(resources[use.resource], asides[use.resource], due.pop(use.resource))
        uses = (u._replace(resource=asides[u.resource].name) if isinstance(u.view, Previous) else u for u in step.uses)
        result.append(step.using(uses))
    return result, resources | {aside.name: aside for aside in asides.values()}


def _copies(resource: ResourceSpec, aside: ResourceSpec, mask: int) -> list[Step]:
    copies = []
    for level in levels(resource, mask):
        source = Use(resource.name, level, Role.COPY_FROM)
        target = Use(aside.name, level, Role.COPY_TO, writes=True, reads=False, observes=False)
        copies.append(Step(f"copy to {aside.name}", "history", (source, target)))
    return copies
