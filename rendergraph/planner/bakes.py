"""Finds what each `once` pass depends on, so that the renderer can tell when it is due."""

from collections import defaultdict
from typing import NamedTuple

from rendergraph.binding.access import Role
from rendergraph.planner.model import Step, Use
from rendergraph.planner.steps import Resources


class Bake(NamedTuple):
    passes: frozenset[str]  # itself, and those whose work reaches it
    resources: frozenset[str]
    volatile: bool  # an input changes in every frame


def find_bakes(steps: list[Step], resources: Resources) -> dict[str, Bake]:
    writers: dict[str, list[tuple[int, Use]]] = defaultdict(list)
    for index, step in enumerate(steps):
        for use in step.uses:
            if use.writes and (step.kind != "resolve" or use.role is Role.RESOLVE):
                writers[use.resource].append((index, use))

    follows: dict[int, set[int]] = defaultdict(set)  # when one of these is due, so is the key
    volatile = {index for index, step in enumerate(steps) if step.kind == "custom" and not step.once}
    for index, step in enumerate(steps):
        for use in step.uses:
            others = [at for at, other in writers[use.resource] if other.mask & use.mask and at != index]
            follows[index].update(at for at in others if at < index and (use.reads or steps[at].once))
            ordinary = [at for at in others if not steps[at].once]
            carried = resources[use.resource].persistent or len(ordinary) < len(others)
            redrawn = step.once and use.writes and any(at < index for at in ordinary)
            if redrawn or (step.kind == "history" and not use.writes and others):
                volatile.add(index)
            elif carried and use.reads and (not step.once if use.writes and step.kind != "resolve" else ordinary):
                volatile.add(index)  # passes of every frame build on what the last frame left
            elif step.once and use.reads and (use.writes or any(at > index for at in others)):
                for at in others:  # what it reads is gone once it has run, so that must be baked again with it
                    if at < index and steps[at].once:
                        follows[at].add(index)

    bakes = {}
    for name in dict.fromkeys(step.name for step in steps if step.once):
        reached = _reach([index for index, step in enumerate(steps) if step.once and step.name == name], follows)
        bakes[name] = Bake(
            frozenset(steps[index].name for index in reached if steps[index].declared),
            frozenset(use.resource for index in reached for use in steps[index].uses),
            not volatile.isdisjoint(reached),
        )
    return bakes


def _reach(start: list[int], edges: dict[int, set[int]]) -> set[int]:
    reached = set(start)
    while start:
        new = edges[start.pop()] - reached
        reached |= new
        start += new
    return reached
