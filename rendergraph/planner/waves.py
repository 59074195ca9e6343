"""Groups neighbouring steps that do not depend on each other, so that they share a barrier and may overlap."""

from collections import defaultdict
from collections.abc import Container

from rendergraph.planner.model import Step

_BOUNDARIES = "loop", "turn"


def in_waves(steps: list[Step], breaks: Container[int]) -> list[list[Step]]:
    """The order stays as declared: hoisting a step would lengthen lifetimes, and so cost memory."""
    waves: list[list[Step]] = []
    used: dict[str, int] = defaultdict(int)
    written: dict[str, int] = defaultdict(int)
    for index, step in enumerate(steps):
        alone = index in breaks or step.kind in _BOUNDARIES or (waves and waves[-1][0].kind in _BOUNDARIES)
        if alone or not waves or any(use.mask & (used if use.writes else written)[use.resource] for use in step.uses):
            waves.append([])
            used.clear()
            written.clear()
        waves[-1].append(step)
        for use in step.uses:
            used[use.resource] |= use.mask
            written[use.resource] |= use.mask if use.writes else 0
    return waves
