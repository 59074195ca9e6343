"""Chooses image layouts, such that two reads never need a transition between them."""

from collections import defaultdict

from rendergraph.core.accesses import Role
from rendergraph.core.synchronisation import Layout
from rendergraph.planner.model import Step, Use
from rendergraph.planner.steps import Resources, has_stencil

_READING = {Role.SAMPLED: Layout.READ_ONLY, Role.DEPTH: Layout.READ_ONLY, Role.COPY_FROM: Layout.TRANSFER_SOURCE}
_DRAWING = (Role.COLOR, Role.DEPTH, Role.RESOLVE)


def with_layouts(steps: list[Step], resources: Resources) -> list[Step]:
    wishes: dict[str, set[Layout]] = defaultdict(set)
    for use in (use for step in steps for use in step.uses if not use.writes):
        wishes[use.resource].add(_READING.get(use.role, Layout.GENERAL))

    def layout_of(use: Use, step: Step) -> Layout:
        resource = resources[use.resource]
        if not resource.has_layout:
            return Layout.UNDEFINED
        if has_stencil(resource) and _samples_depth_and_writes_stencil(step, use):
            return Layout.DEPTH_READ_STENCIL_WRITE
        if use.writes and use.role in _DRAWING:
            return Layout.ATTACHMENT
        if resource.retained:
            return Layout.GENERAL
        if use.writes:
            return Layout.TRANSFER_TARGET if use.role in (Role.COPY_TO, Role.CLEAR) else Layout.GENERAL
        return next(iter(wishes[use.resource])) if len(wishes[use.resource]) == 1 else Layout.GENERAL

    placed = [step.using([use.in_layout(layout_of(use, step)) for use in step.uses]) for step in steps]
    return _ending_in_general(placed, resources)


def _samples_depth_and_writes_stencil(step: Step, use: Use) -> bool:
    overlapping = [other for other in step.uses if other.resource == use.resource and other.mask & use.mask]
    return any(other.stencil_only for other in overlapping) and len(overlapping) > 1


def _ending_in_general(steps: list[Step], resources: Resources) -> list[Step]:
    """Retained images are left in one known layout, whatever the plan."""
    astray: dict[str, int] = defaultdict(int)
    for use in (use for step in steps for use in step.uses if use.layout and resources[use.resource].retained):
        mask = astray[use.resource]
        astray[use.resource] = mask & ~use.mask if use.layout is Layout.GENERAL else mask | use.mask
    returns = (
        Use(name, mask, Role.COPY_FROM, reads=False, observes=False, layout=Layout.GENERAL)
        for name, mask in astray.items()
        if mask
    )
    return [*steps[:-1], steps[-1]._replace(uses=(*steps[-1].uses, *returns))]
