"""Finds what each `once` pass depends on, so that the renderer can tell when it is due."""

from collections import defaultdict
from collections.abc import Mapping
from typing import NamedTuple

from rendergraph.core.accesses import Traits
from rendergraph.core.views import Previous
from rendergraph.planner.loops import spans
from rendergraph.planner.model import Step, Use
from rendergraph.planner.steps import Resources


class OnceNeeds(NamedTuple):
    """What one `once` pass depends on."""

    steps: tuple[Step, ...]  # its own, and those that it must run again after
    resources: frozenset[str]
    inputs: frozenset[str]  # those whose content from outside the frame matters
    volatile: bool  # it cannot be skipped in any frame

    @property
    def passes(self) -> list[str]:
        return list(dict.fromkeys(step.name for step in self.steps if step.declared))


def once_needs(steps: list[Step], resources: Resources, written: Mapping[str, int]) -> dict[str, OnceNeeds]:
    """`steps` are the enabled ones, before the planner adds its own. `written` counts disabled passes too."""
    writers: dict[str, list[tuple[int, int]]] = defaultdict(list)
    for index, step in enumerate(steps):
        for use in step.uses:
            if use.writes:
                writers[use.resource].append((index, use.mask))

    follows: dict[int, set[int]] = defaultdict(set)  # when one of these is due, so is the key
    reach = {index: last + 1 for first, last in spans(steps).items() for index in range(first, last + 1)}  # by turns
    volatile = {index for index, step in enumerate(steps) if Traits.UNSEEN in step.traits and not step.once}
    for index, step in enumerate(steps):
        for use in step.uses:
            if isinstance(use.view, Previous):
                if use.mask & written.get(use.resource, 0):
                    volatile.add(index)
                continue
            persistent = resources[use.resource].persistent
            others = [at for at, mask in writers[use.resource] if mask & use.mask and at != index]
            follows[index].update(at for at in others if at < reach.get(index, index) and (use.reads or steps[at].once))
            if _sees_change(step, use, persistent, [(at > index, steps[at].once) for at in others]):
                volatile.add(index)
            for later in (at for at in others if at > index and steps[at].once):
                if not step.once and (use.writes or not persistent):
                    volatile.add(
                        later
                    )  # every frame starts it afresh for this step, which undoes the `once` pass's work
                elif not persistent:  # likewise when this step is due; and to be redone, the two start together
                    follows[later].add(index)
                    if use.writes:
                        follows[index].add(later)

    found = {}
    for name in dict.fromkeys(step.name for step in steps if step.once):
        reached = _reach([index for index, step in enumerate(steps) if step.once and step.name == name], follows)
        uses = [use for index in reached for use in steps[index].uses]
        found[name] = OnceNeeds(
            tuple(steps[index] for index in sorted(reached)),
            frozenset(use.resource for use in uses),
            frozenset(u.resource for u in uses if not u.writes or (u.observes and resources[u.resource].persistent)),
            not volatile.isdisjoint(reached),
        )
    return found


def _sees_change(step: Step, use: Use, persistent: bool, writers: list[tuple[bool, bool]]) -> bool:
    """Whether a use finds other content in each frame. `writers` says of the others: is it later, does it run once?"""
    carried = persistent or any(once for _, once in writers)
    if not (carried and use.reads):
        return False
    if use.writes:
        return not step.once  # it builds on what it left in the frame before; a `once` pass only seeds
    return any(not once or (later and persistent) for later, once in writers)


def _reach(start: list[int], edges: dict[int, set[int]]) -> set[int]:
    reached = set(start)
    while start:
        new = edges[start.pop()] - reached
        reached |= new
        start += new
    return reached
