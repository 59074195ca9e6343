"""Derives the barriers. A subresource's frame is a ring of phases, each a write or a run of reads."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import reduce
from itertools import pairwise
from typing import NamedTuple

from rendergraph.core.accesses import QueueName
from rendergraph.core.synchronisation import Layout
from rendergraph.planner.loops import wave_spans
from rendergraph.planner.model import Barrier, Step, Use
from rendergraph.planner.scopes import WRITES, scope_of
from rendergraph.planner.steps import Resources


class _Event(NamedTuple):
    wave: int
    step: Step
    use: Use


@dataclass
class _Phase:
    wave: int
    layout: Layout
    first: str
    last: str
    writes: bool
    keeps: bool = False  # the content from before is wanted
    stages: int = 0
    access: int = 0
    until: int = 0  # its last wave


class _Ring(NamedTuple):
    """What one queue does to some subresources. Waits order it against what the other does."""

    mask: int
    queue: QueueName
    begins: bool  # this queue is the first to use them in a frame
    phases: list[_Phase]


def barriers_for(
    waves: list[list[Step]], resources: Resources, earlier: Mapping[str, list[str]]
) -> list[tuple[Barrier, ...]]:
    """The barriers before each wave. `earlier` names those that last held each transient resource's memory."""
    events: dict[str, list[_Event]] = defaultdict(list)
    for index, wave in enumerate(waves):
        for step in wave:
            for use in step.uses:
                events[use.resource].append(_Event(index, step, use))
    loops = {span: waves[span[1]][0].name for span in wave_spans(waves).items()}
    rings = {
        name: [ring for mask in _classes(each) for ring in _rings(each, mask, loops)] for name, each in events.items()
    }

    merged: list[dict[tuple[object, ...], Barrier]] = [{} for _ in waves]
    for name, classes in rings.items():
        for mask, queue, begins, phases in classes:
            if resources[name].retained:
                found = list(_ring(name, mask, phases))
            elif not begins:
                found = list(_chain(name, mask, phases))
            else:
                others = {
                    other: [ring.phases[-1] for ring in rings[other] if ring.queue == queue]
                    for other in earlier[name]
                    if other != name
                }
                own = phases[-1] if name in earlier[name] else None
                found = [*_first_use(name, mask, phases[0], own, others), *_chain(name, mask, phases)]
            for index, barrier in found:
                key = barrier.resource, barrier.scopes, barrier.old, barrier.new
                known = merged[index].setdefault(key, barrier)
                if known is not barrier:
                    merged[index][key] = known._replace(mask=known.mask | barrier.mask)
    return [_with_one_on_all_memory(list(barriers.values())) for barriers in merged]


def _with_one_on_all_memory(barriers: list[Barrier]) -> tuple[Barrier, ...]:
    wide = [barrier for barrier in barriers if barrier.resource is None]
    if not wide:
        return tuple(barriers)
    return reduce(_union, wide), *(each for each in barriers if each.resource is not None)


def _union(one: Barrier, other: Barrier) -> Barrier:
    return one._replace(
        source_stages=one.source_stages | other.source_stages,
        source_access=one.source_access | other.source_access,
        target_stages=one.target_stages | other.target_stages,
        target_access=one.target_access | other.target_access,
        reason=f"{one.reason}; {other.reason}",
    )


def _classes(events: list[_Event]) -> list[int]:
    """Splits the subresources in use into masks whose members all go through the same events."""
    seen, *others = dict.fromkeys([event.use.mask for event in events])
    classes = [seen]
    for mask in others:
        classes = [part for each in (*classes, mask & ~seen) for part in (each & mask, each & ~mask) if part]
        seen |= mask
    return classes


def _rings(events: list[_Event], mask: int, loops: Mapping[tuple[int, int], str]) -> Iterator[_Ring]:
    queues: dict[QueueName, list[_Event]] = {}
    for event in events:
        if event.use.mask & mask:
            queues.setdefault(event.step.queue, []).append(event)
    for at, (queue, mine) in enumerate(queues.items()):
        yield _Ring(mask, queue, not at, _phases(mine, loops if queue == "main" else {}))


def _phases(mine: list[_Event], loops: Mapping[tuple[int, int], str]) -> list[_Phase]:
    writing = {wave for wave, _, use in mine if use.writes}
    closed = [(first, last) for first, last in loops if any(first < wave < last for wave in writing)]
    phases: list[_Phase] = []
    for wave, step, use in mine:
        after_a_loop = phases and closed and any(phases[-1].wave < last < wave for _, last in closed)
        if not phases or after_a_loop or (wave != phases[-1].wave and (phases[-1].writes or wave in writing)):
            phases.append(_Phase(wave, use.layout, step.name, step.name, wave in writing))
        phase, (stages, access) = phases[-1], scope_of(use, step)
        phase.stages |= stages
        phase.access |= access
        phase.keeps |= use.reads or not use.writes
        phase.last, phase.until = step.name, wave
    for first, last in loops:
        inside = [at for at, phase in enumerate(phases) if phase.wave <= last and phase.until > first]
        if inside:  # its first barrier goes before the loop, and the back edge makes it ready for the same again
            entry = phases[inside[0]]
            entry.wave = min(entry.wave, first)
            if (first, last) in closed:
                again = replace(entry, wave=last, until=last, keeps=True, last=loops[first, last])
                again.first = f"in the next turn, {entry.first}"
                phases.insert(inside[-1] + 1, again)
    return phases


def _between(name: str, mask: int, before: _Phase, after: _Phase, when: str = "") -> tuple[int, Barrier]:
    old = before.layout if after.keeps or before.layout is after.layout else Layout.UNDEFINED
    does, did = ("writes" if after.writes else "reads"), ("wrote" if before.writes else "read")
    reason = f"{after.first} {does} what {before.last} {did}{when}"
    scopes = before.stages, before.access & WRITES, after.stages, after.access
    return after.wave, Barrier(name, mask, *scopes, old, after.layout, reason)


def _chain(name: str, mask: int, phases: list[_Phase]) -> Iterator[tuple[int, Barrier]]:
    for before, after in pairwise(phases):
        yield _between(name, mask, before, after)


def _ring(name: str, mask: int, phases: list[_Phase]) -> Iterator[tuple[int, Barrier]]:
    """A retained resource's first phase follows the last one of the frame before."""
    first, last = phases[0], phases[-1]
    if first.writes or last.writes:
        yield _between(name, mask, last, first, " in the frame before")
    else:  # one run of reads across the frames' edge
        first.stages = last.stages = first.stages | last.stages
        first.access = last.access = first.access | last.access
    yield from _chain(name, mask, phases)


def _first_use(
    name: str, mask: int, first: _Phase, own: _Phase | None, others: Mapping[str, list[_Phase]]
) -> Iterator[tuple[int, Barrier]]:
    """A transient resource starts undefined, once the last users of its memory are done."""
    stages = written = 0
    for phase in (phase for phases in others.values() for phase in phases):
        stages |= phase.stages
        written |= phase.access & WRITES
    holders = " and ".join(f'"{other}"' for other in others)
    reason = f"{first.first} takes over the memory of {holders}" if others else f"{first.first} starts it afresh"
    if written:  # a barrier on one resource does not cover writes through another
        nothing = Layout.UNDEFINED
        yield first.wave, Barrier(None, 0, stages, written, first.stages, first.access, nothing, nothing, reason)
    if own:
        stages, written = stages | own.stages, written | own.access & WRITES
    stages = stages or first.stages  # the other queue had the memory, and a wait holds up only a barrier with a source
    yield (
        first.wave,
        Barrier(name, mask, stages, written, first.stages, first.access, Layout.UNDEFINED, first.layout, reason),
    )
