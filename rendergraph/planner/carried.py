"""Finds content that one frame leaves for the next, which ties a graph's frames to one renderer and one order."""

from collections import defaultdict
from collections.abc import Collection, Sequence

from rendergraph.core.views import Previous
from rendergraph.planner.model import Step


def carried_over(steps: Sequence[Step], kept: Collection[str]) -> str | None:
    """Why a frame of these steps depends on the one before it, if it does. `kept` resources outlive a frame."""
    stale: dict[str, int] = defaultdict(int)  # what a frame writes, and this one has not replaced yet
    for use in (use for step in steps for use in step.uses if use.writes):
        stale[use.resource] |= use.mask
    written = dict(stale)
    for step in steps:
        for use in step.uses:
            who, name = f'pass "{step.name}" ({step.site})', use.resource
            if isinstance(use.view, Previous) and use.mask & written.get(name, 0):
                return f'{who} reads previous("{name}")'
            if name in kept and use.reads and use.mask & stale[name]:
                return f'{who} {"builds on" if use.writes else "reads"} what the frame before left in "{name}"'
        for use in step.uses:
            if use.writes:
                stale[use.resource] &= ~use.mask
    return None
