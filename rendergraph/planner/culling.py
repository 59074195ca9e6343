"""Walks the frame backwards, keeping what feeds a result. The same walk decides which targets are stored."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from rendergraph.core.accesses import Role
from rendergraph.planner.loops import exchange_steps, spans, swapped_masks
from rendergraph.planner.model import Step, Use
from rendergraph.planner.steps import TARGETS, Resources


def cull(steps: list[Step], results: Mapping[str, int], resources: Resources) -> list[Step]:
    """`results` are the subresources that must outlast the frame. A live `previous` makes more of them."""
    retained = {name: resource.whole for name, resource in resources.items() if resource.retained}
    while True:
        live = _live(steps, _Demand(defaultdict(int, results), defaultdict(int, retained)), resources)
        wanted = defaultdict(int, results)
        for source in [step.uses[0] for step in live if step.kind == "history"]:
            wanted[source.resource] |= source.mask
        if wanted == results:
            return live
        results = wanted


class _Demand(NamedTuple):
    """What the steps after some point want of each resource."""

    needed: dict[str, int]
    lasting: dict[str, int]  # it keeps no step alive, but is never discarded: a later plan may read it

    def joined(self, other: "_Demand") -> "_Demand":
        return _Demand(*(_union(mine, theirs) for mine, theirs in zip(self, other, strict=True)))


def _union(one: Mapping[str, int], other: Mapping[str, int]) -> dict[str, int]:
    masks = ((name, one.get(name, 0) | other.get(name, 0)) for name in one.keys() | other.keys())
    return defaultdict(int, {name: mask for name, mask in masks if mask})


def _live(steps: list[Step], demand: _Demand, resources: Resources) -> list[Step]:
    """`demand` goes back with the walk, to what is wanted before the first step."""
    starts, index, live = {last: first for first, last in spans(steps).items()}, len(steps) - 1, list[Step]()
    while index >= 0:
        if index in starts:
            live += reversed(_live_loop(steps[starts[index] : index + 1], demand, resources))
            index = starts[index]
        elif step := _if_needed(steps[index], *demand):
            live.append(step)
        index -= 1
    return live[::-1]


def _live_loop(steps: list[Step], demand: _Demand, resources: Resources) -> list[Step]:
    """What a turn wants, the turn before must leave too, so the walk repeats until it finds nothing new."""
    begin, *body, end = steps
    assert end.loop
    loop, swapped = end.loop, [name for pair in end.loop.swap for name in pair]
    after = demand.joined(demand)
    if not any(after.needed[name] for name in swapped) and not _live(body, after.joined(after), resources):
        return []
    for name in swapped:  # what lasts must not be swapped for rubbish
        after.needed[name] |= after.lasting[name]
    at_end = after = after.joined(after)
    while True:
        at_start = _Demand(*(swapped_masks(masks, loop) for masks in at_end))
        live = _live(body, at_start, resources)
        if (wider := at_end.joined(at_start)) == at_end.joined(at_end):
            break
        at_end = wider
    for mine, found in zip(demand, at_start, strict=True):
        mine.clear()
        mine.update(found)
    return [begin, *live, end.using(()), *exchange_steps(loop, after.needed, resources)]


def _if_needed(step: Step, needed: dict[str, int], lasting: dict[str, int]) -> Step | None:
    feeding, unwanted = [], False
    for use in step.uses:
        if use.writes and use.mask & needed[use.resource]:
            feeding.append(use)
        elif use.writes:
            unwanted = True
    if step.kind == "resolve" and not any(use.role is Role.RESOLVE for use in feeding):
        return None
    if not feeding and step.kind != "end":
        return None
    if unwanted:
        step = step.using(_without_waste(step, feeding, lasting))
    for use in step.uses:
        if use.writes and not use.reads:
            needed[use.resource] &= ~use.mask
            lasting[use.resource] &= ~use.mask
    for use in step.uses:
        if use.reads:
            needed[use.resource] |= use.mask
    return step


def _without_waste(step: Step, feeding: list[Use], lasting: dict[str, int]) -> Iterator[Use]:
    """Its uses, where what nothing wants is neither stored nor resolved."""
    resolves = (use for use in step.uses if use.role is Role.RESOLVE)
    resolving = [use.location for use in resolves if use in feeding or use.mask & lasting[use.resource]]
    for use in step.uses:
        if not use.writes or use in feeding or use.mask & lasting[use.resource]:
            yield use
        elif use.role is not Role.RESOLVE:
            matters = use.observes or (use.role in TARGETS and use.location in resolving)
            yield use._replace(store=False, reads=use.reads and matters, clear=use.clear if matters else None)
