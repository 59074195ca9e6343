"""Spreads a frame over two queues, and derives the waits between them.

A wait orders all that one queue has done before all that the other will do, and makes its writes visible. So barriers
need only order each queue's own work. The async queue starts after the frame does, and the frame's end waits for it.
"""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import replace
from itertools import pairwise

from rendergraph.core.accesses import QueueName, Traits
from rendergraph.core.specs import ImageSpec, ResourceSpec
from rendergraph.planner.loops import spans, with_partners
from rendergraph.planner.model import Request, Step, Submission
from rendergraph.planner.steps import Resources

Waits = Mapping[int, int]  # for each step or wave that waits, the one of the other queue that it waits for

_START = -1  # of the frame, on the main queue: after the frame before, and after the uploads
_OTHER: dict[QueueName, QueueName] = {"main": "async", "async": "main"}


def on_queues(steps: list[Step], resources: Resources, request: Request) -> list[Step]:
    """Follows the hints. A pass takes along the clears and copies made for it, or it would wait for the main queue."""
    if request.one_queue or not any(Traits.ASYNC in step.traits for step in steps):
        return steps
    looping, result, served = _outermost_loops(steps), list(steps), set[str]()
    for index, step in reversed(list(enumerate(steps))):
        names = {use.resource for use in step.uses}
        moves = index not in looping and names.isdisjoint(request.confined)
        if step.kind in ("clear", "history"):
            moves &= bool(names & served) and not any(_needs_graphics(resources[name]) for name in names)
        else:
            moves &= Traits.ASYNC in step.traits
            served = names if moves else set()
        if moves:
            result[index] = step._replace(queue="async")
    return result


def _needs_graphics(resource: ResourceSpec) -> bool:
    return isinstance(resource, ImageSpec) and (resource.format.depth or resource.samples > 1)


def _outermost_loops(steps: list[Step]) -> dict[int, tuple[int, int]]:
    return {index: (first, last) for first, last in spans(steps).items() for index in range(first, last + 1)}


def _with_partners(steps: list[Step]) -> list[Step]:
    return [step for (step,) in with_partners([[step] for step in steps])]


def with_sharing(steps: list[Step], resources: dict[str, ResourceSpec]) -> dict[str, ResourceSpec]:
    """Marks the images that both queues use. The main one uses all that is retained, between frames."""
    aside = {use.resource for step in steps if step.queue == "async" for use in step.uses}
    if not aside:
        return resources
    main = {use.resource for step in _with_partners(steps) if step.queue == "main" for use in step.uses}
    both = (resources[name] for name in aside if name in main or resources[name].retained)
    return resources | {each.name: replace(each, concurrent=True) for each in both if each.has_layout}


def waits_of(steps: list[Step]) -> Waits:
    """None that an earlier wait implies. A loop counts as one step, so that no submission ends inside it."""
    aside = [index for index, step in enumerate(steps) if step.queue == "async"]
    if not aside:
        return {}
    loops, waits = _outermost_loops(steps), {}
    reached = {"main": _START, "async": _START - 1}
    seen: dict[tuple[QueueName, str], list[tuple[int, int, bool]]] = defaultdict(list)
    for index, step in enumerate(_with_partners(steps)):
        first, last = loops.get(index, (index, index))
        while first and step.queue == steps[first - 1].queue == "async" and not steps[first - 1].declared:
            first -= 1  # a clear or copy shares its pass's wait, which saves submissions
        hazards = (
            at
            for use in step.uses
            for at, mask, writes in seen[_OTHER[step.queue], use.resource]
            if mask & use.mask and (writes or use.writes)
        )
        needed = aside[-1] if step.kind == "end" else max(hazards, default=_START)
        if needed > reached[step.queue]:
            reached[step.queue] = waits[first] = needed
        for use in step.uses:
            seen[step.queue, use.resource].append((last, use.mask, use.writes))
    return waits


def breaks_of(steps: list[Step], waits: Waits) -> set[int]:
    """The steps that must begin a wave, so that each wave has one queue and no wait holds up more than it must."""
    if not waits:
        return set()
    changes = {index for index, (one, other) in enumerate(pairwise(steps), 1) if one.queue != other.queue}
    return changes | waits.keys() | {awaited + 1 for awaited in waits.values()}


def between_waves(waits: Waits, waves: list[list[Step]]) -> Waits:
    wave_of = [index for index, wave in enumerate(waves) for _ in wave]
    return {wave_of[step]: awaited if awaited == _START else wave_of[awaited] for step, awaited in waits.items()}


def while_unordered(
    lives: dict[str, tuple[int, int]], waves: list[list[Step]], waits: Waits
) -> dict[str, tuple[int, int]]:
    """What an async wave uses is live from the main wave after the one it waits for, until one waits for it."""
    lives, first = dict(lives), 0
    joins = [(at, awaited) for at, awaited in waits.items() if waves[at][0].queue == "main"]
    for index, wave in enumerate(waves):
        if wave[0].queue == "async":
            first = waits.get(index, first - 1) + 1
            last = min(at for at, awaited in joins if awaited >= index) - 1
            for name in {use.resource for step in wave for use in step.uses}:
                lives[name] = min(lives[name][0], first), max(lives[name][1], last)
    return lives


def submissions_of(waves: list[list[Step]], waits: Waits) -> tuple[Submission, ...]:
    """Each queue's waves, cut before each that waits and after each that is awaited."""
    if not waits:
        return (Submission("main", tuple(range(len(waves))), None),)
    made, awaited = [Submission("main", (), None)], set(waits.values())
    holder = {_START: 0}
    growing: dict[QueueName, int] = {} if _START in awaited else {"main": 0}
    for index, wave in enumerate(waves):
        queue = wave[0].queue
        if index in waits or queue not in growing:
            growing[queue] = len(made)
            made.append(Submission(queue, (), holder[waits[index]] if index in waits else None))
        at = holder[index] = growing.pop(queue) if index in awaited else growing[queue]
        made[at] = made[at]._replace(waves=(*made[at].waves, index))
    return tuple(made)
