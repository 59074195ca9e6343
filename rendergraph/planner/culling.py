"""Walks the frame backwards, keeping what feeds a result. The same walk decides which targets are stored."""

from collections import defaultdict
from collections.abc import Mapping

from rendergraph.core.accesses import Role
from rendergraph.planner.model import Step
from rendergraph.planner.steps import TARGETS, Resources


def cull(steps: list[Step], results: Mapping[str, int], resources: Resources) -> list[Step]:
    """`results` are the subresources that must outlast the frame. A live `previous` makes more of them."""
    retained = {name: resource.whole for name, resource in resources.items() if resource.retained}
    while True:
        live = _live(steps, results, retained)
        wanted = defaultdict(int, results)
        for source in (step.uses[0] for step in live if step.kind == "history"):
            wanted[source.resource] |= source.mask
        if wanted == results:
            return live
        results = wanted


def _live(steps: list[Step], results: Mapping[str, int], retained: Mapping[str, int]) -> list[Step]:
    needed = defaultdict(int, results)
    lasting = defaultdict(int, retained)  # it keeps no step alive, but is never discarded: a later plan may read it
    live = []
    for step in reversed(steps):
        feeding = [use for use in step.uses if use.writes and use.mask & needed[use.resource]]
        resolving = [use.location for use in feeding if use.role is Role.RESOLVE]
        if step.kind != "end" and not (resolving if step.kind == "resolve" else feeding):
            continue
        resolving += [u.location for u in step.uses if u.role is Role.RESOLVE and u.mask & lasting[u.resource]]
        uses = []
        for use in step.uses:
            if not use.writes or use in feeding or use.mask & lasting[use.resource]:
                uses.append(use)
            elif use.role is not Role.RESOLVE:
                matters = use.observes or (use.role in TARGETS and use.location in resolving)
                clear = use.clear if matters else None
                uses.append(use._replace(store=False, reads=use.reads and matters, clear=clear))
        for use in uses:
            if use.writes and not use.reads:
                needed[use.resource] &= ~use.mask
                lasting[use.resource] &= ~use.mask
        for use in uses:
            if use.reads:
                needed[use.resource] |= use.mask
        live.append(step.using(uses))
    return live[::-1]
