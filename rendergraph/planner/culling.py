"""Walks the frame backwards, keeping what feeds a result. The same walk decides which targets are stored."""

from collections import defaultdict
from collections.abc import Mapping

from rendergraph.binding.access import Role
from rendergraph.planner.model import Step
from rendergraph.planner.steps import TARGETS


def cull(steps: list[Step], results: Mapping[str, int]) -> list[Step]:
    """`results` are the subresources that must outlast the frame. A live `previous` makes more of them."""
    while True:
        live = _live(steps, results)
        wanted = defaultdict(int, results)
        for source in (step.uses[0] for step in live if step.kind == "history"):
            wanted[source.resource] |= source.mask
        if wanted == results:
            return live
        results = wanted


def _live(steps: list[Step], results: Mapping[str, int]) -> list[Step]:
    needed = defaultdict(int, results)
    live = []
    for step in reversed(steps):
        feeding = [use for use in step.uses if use.writes and use.mask & needed[use.resource]]
        resolving = {use.location for use in feeding if use.role is Role.RESOLVE}
        if step.kind != "end" and not (resolving if step.kind == "resolve" else feeding):
            continue
        uses = []
        for use in step.uses:
            if not use.writes or use in feeding:
                uses.append(use)
            elif use.role is not Role.RESOLVE:
                matters = use.observes or (use.role in TARGETS and use.location in resolving)
                uses.append(
                    use._replace(store=False, reads=use.reads and matters, clear=use.clear if matters else None)
                )
        for use in uses:
            needed[use.resource] &= ~use.mask if use.writes and not use.reads else -1
        for use in uses:
            needed[use.resource] |= use.mask if use.reads else 0
        live.append(step._replace(uses=tuple(uses)))
    return live[::-1]
