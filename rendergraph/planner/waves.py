"""Groups neighbouring steps that do not depend on each other, so that they share a barrier and may overlap."""

from collections import defaultdict
from collections.abc import Container

from rendergraph.planner.model import Step, Use

Event = tuple[int, Step, Use]  # with its wave

_BOUNDARIES = "loop", "turn"


def in_waves(steps: list[Step], breaks: Container[int]) -> list[list[Step]]:
    """The order stays as declared: hoisting a step would lengthen lifetimes, and so cost memory."""
    waves: list[list[Step]] = []
    used: dict[str, int] = {}
    written: dict[str, int] = {}
    is_closed = True
    for index, step in enumerate(steps):
        begins, is_closed = is_closed or index in breaks, step.kind in _BOUNDARIES
        for use in step.uses:
            begins = begins or bool(use.mask & (used if use.writes else written).get(use.resource, 0))
        if begins or is_closed:
            waves.append([])
            used, written = {}, {}
        waves[-1].append(step)
        for use in step.uses:
            used[use.resource] = used.get(use.resource, 0) | use.mask
            if use.writes:
                written[use.resource] = written.get(use.resource, 0) | use.mask
    return waves


def events_of(waves: list[list[Step]]) -> dict[str, list[Event]]:
    """Each resource's uses, in order."""
    events: dict[str, list[Event]] = defaultdict(list)
    for index, wave in enumerate(waves):
        for step in wave:
            for use in step.uses:
                events[use.resource].append((index, step, use))
    return events
