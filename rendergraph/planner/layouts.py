"""Chooses image layouts, such that two reads never need a transition between them."""

from collections import defaultdict

from rendergraph.core.accesses import Role
from rendergraph.core.synchronisation import Layout
from rendergraph.planner.loops import partners, spans
from rendergraph.planner.model import Step, Use
from rendergraph.planner.steps import Resources, has_stencil

_READING = {Role.SAMPLED: Layout.READ_ONLY, Role.DEPTH: Layout.READ_ONLY, Role.COPY_FROM: Layout.TRANSFER_SOURCE}
_DRAWING = (Role.COLOR, Role.DEPTH, Role.RESOLVE)
_GENERAL, _ATTACHMENT = Layout.GENERAL, Layout.ATTACHMENT  # an enum's members are slow to look up


def with_layouts(steps: list[Step], resources: Resources) -> list[Step]:
    wishes: dict[str, Layout] = {}  # what all the reads of each want
    for use in [use for step in steps for use in step.uses if not use.writes]:
        wish = _READING.get(use.role, _GENERAL)
        wishes[use.resource] = wish if wishes.get(use.resource, wish) is wish else _GENERAL

    swapped = partners(steps)

    def layout_of(use: Use, step: Step) -> Layout:
        resource = resources[use.resource]
        if not resource.has_layout:
            return Layout.UNDEFINED
        if use.resource in swapped:  # one layout, so that it does not matter which stands behind a name
            return _GENERAL
        if resource.concurrent:  # likewise, so that neither queue changes it under the other
            return _GENERAL
        if has_stencil(resource) and _samples_depth_and_writes_stencil(step, use):
            return Layout.DEPTH_READ_STENCIL_WRITE
        if use.writes and use.role in _DRAWING:
            return _ATTACHMENT
        if resource.retained:
            return _GENERAL
        if use.writes:
            return Layout.TRANSFER_TARGET if use.role in (Role.COPY_TO, Role.CLEAR) else _GENERAL
        return wishes[use.resource]

    placed = [step.using([use.in_layout(layout_of(use, step)) for use in step.uses]) for step in steps]
    return _ending_in_general(placed, resources)


def _samples_depth_and_writes_stencil(step: Step, use: Use) -> bool:
    overlapping = [other for other in step.uses if other.resource == use.resource and other.mask & use.mask]
    return any(other.stencil_only for other in overlapping) and len(overlapping) > 1


def _ending_in_general(steps: list[Step], resources: Resources) -> list[Step]:
    """Retained images are left in one known layout, whatever the plan."""
    astray: dict[str, int] = defaultdict(int)
    looping = {index for first, last in spans(steps).items() for index in range(first, last)}
    for index, step in enumerate(steps):
        for use in step.uses:
            if not (use.layout and resources[use.resource].retained):
                continue
            if use.layout is not Layout.GENERAL:
                astray[use.resource] |= use.mask
            elif index not in looping:  # a loop leaves each image ready for another turn
                astray[use.resource] &= ~use.mask
    returns = (
        Use(name, mask, Role.COPY_FROM, reads=False, observes=False, layout=Layout.GENERAL)
        for name, mask in astray.items()
        if mask
    )
    return [*steps[:-1], steps[-1]._replace(uses=(*steps[-1].uses, *returns))]
