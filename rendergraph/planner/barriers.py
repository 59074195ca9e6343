"""Derives the barriers. A subresource's frame is a ring of phases, each a write or a run of reads."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from functools import reduce
from itertools import pairwise
from typing import NamedTuple

from rendergraph.core.accesses import QueueName
from rendergraph.core.synchronisation import Layout
from rendergraph.planner.loops import wave_spans
from rendergraph.planner.model import Barrier, Step
from rendergraph.planner.scopes import WRITES, scope_of
from rendergraph.planner.steps import Resources
from rendergraph.planner.waves import Event

_UNDEFINED = Layout.UNDEFINED  # an enum's members are slow to look up
_Found = list[list[Barrier]]  # for each wave


@dataclass(slots=True)
class _Phase:
    wave: int
    layout: Layout
    first: str
    last: str
    writes: bool
    keeps: bool  # the content from before is wanted
    stages: int
    access: int
    until: int  # its last wave


class _Ring(NamedTuple):
    """What one queue does to some subresources. Waits order it against what the other does."""

    mask: int
    queue: QueueName
    begins: bool  # this queue is the first to use them in a frame
    phases: list[_Phase]


def barriers_for(
    events: Mapping[str, list[Event]], waves: list[list[Step]], resources: Resources, earlier: Mapping[str, list[str]]
) -> list[tuple[Barrier, ...]]:
    """The barriers before each wave. `earlier` names those that last held each transient resource's memory."""
    loops = {span: waves[span[1]][0].name for span in wave_spans(waves).items()}
    rings = {name: _rings(each, loops) for name, each in events.items()}
    found: _Found = [[] for _ in waves]
    for name, own in rings.items():
        for ring in own:
            if resources[name].retained:
                _close(name, ring, found)
            elif ring.begins:
                _begin(name, ring, earlier[name], rings, found)
            for before, after in pairwise(ring.phases):
                found[after.wave].append(_between(name, ring.mask, before, after))
    are_split = any(len(own) > 1 for own in rings.values()) or loops
    return [_with_one_on_all_memory(_merged(each) if are_split else each) for each in found]


def _merged(barriers: list[Barrier]) -> list[Barrier]:
    """One for all the subresources of a resource that go through the same."""
    merged: dict[tuple[object, ...], Barrier] = {}
    for barrier in barriers:
        key = barrier.resource, *barrier[2:-1]
        if (known := merged.setdefault(key, barrier)) is not barrier:
            merged[key] = known._replace(mask=known.mask | barrier.mask)
    return list(merged.values())


def _with_one_on_all_memory(barriers: list[Barrier]) -> tuple[Barrier, ...]:
    wide = [barrier for barrier in barriers if barrier.resource is None]
    if not wide:
        return tuple(barriers)
    narrow = [barrier for barrier in barriers if barrier.resource is not None]
    return reduce(_union, _merged(wide) if len(wide) > 1 else wide), *narrow


def _union(one: Barrier, other: Barrier) -> Barrier:
    return one._replace(
        source_stages=one.source_stages | other.source_stages,
        source_access=one.source_access | other.source_access,
        target_stages=one.target_stages | other.target_stages,
        target_access=one.target_access | other.target_access,
        reason=f"{one.reason}; {other.reason}",
    )


def _classes(masks: Iterable[int]) -> list[int]:
    """Splits the subresources in use into masks whose members all go through the same events."""
    seen, *others = masks
    classes = [seen]
    for mask in others:
        classes = [part for each in (*classes, mask & ~seen) for part in (each & mask, each & ~mask) if part]
        seen |= mask
    return classes


def _rings(events: list[Event], loops: Mapping[tuple[int, int], str]) -> list[_Ring]:
    kinds = {(use.mask, step.queue): None for _, step, use in events}
    if len(kinds) == 1:
        ((mask, queue),) = kinds
        return [_Ring(mask, queue, True, _phases(events, loops if queue == "main" else {}))]
    rings = []
    for mask in _classes({mask: None for mask, _ in kinds}):
        queues: dict[QueueName, list[Event]] = defaultdict(list)
        for wave, step, use in events:
            if use.mask & mask:
                queues[step.queue].append((wave, step, use))
        for at, (queue, mine) in enumerate(queues.items()):
            rings.append(_Ring(mask, queue, not at, _phases(mine, loops if queue == "main" else {})))
    return rings


def _phases(mine: list[Event], loops: Mapping[tuple[int, int], str]) -> list[_Phase]:
    writing = {wave for wave, _, use in mine if use.writes}
    closed = [(first, last) for first, last in loops if any(first < wave < last for wave in writing)] if loops else ()
    phases: list[_Phase] = []
    phase = None
    for wave, step, use in mine:
        stages, access = scope_of(use, step)
        keeps = use.reads or not use.writes
        if (
            phase is None
            or (wave != phase.wave and (phase.writes or wave in writing))
            or (closed and _ends_between(closed, phase.wave, wave))
        ):
            phase = _Phase(wave, use.layout, step.name, step.name, wave in writing, keeps, stages, access, wave)
            phases.append(phase)
        else:
            phase.stages |= stages
            phase.access |= access
            phase.keeps |= keeps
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


def _ends_between(loops: Iterable[tuple[int, int]], one: int, other: int) -> bool:
    return any(one < last < other for _, last in loops)


def _between(name: str, mask: int, before: _Phase, after: _Phase, when: str = "") -> Barrier:
    old = before.layout if after.keeps or before.layout is after.layout else _UNDEFINED
    does, did = ("writes" if after.writes else "reads"), ("wrote" if before.writes else "read")
    reason = f"{after.first} {does} what {before.last} {did}{when}"
    return Barrier(
        name, mask, before.stages, before.access & WRITES, after.stages, after.access, old, after.layout, reason
    )


def _close(name: str, ring: _Ring, found: _Found) -> None:
    """A retained resource's first phase follows the last one of the frame before."""
    first, last = ring.phases[0], ring.phases[-1]
    if first.writes or last.writes:
        found[first.wave].append(_between(name, ring.mask, last, first, " in the frame before"))
    else:  # one run of reads across the frames' edge
        first.stages = last.stages = first.stages | last.stages
        first.access = last.access = first.access | last.access


def _begin(name: str, ring: _Ring, earlier: list[str], rings: Mapping[str, list[_Ring]], found: _Found) -> None:
    """A transient resource starts undefined, once the last users of its memory are done."""
    first, others = ring.phases[0], [other for other in earlier if other != name]
    stages = written = 0
    for other in others:
        for _, queue, _, phases in rings[other]:
            if queue == ring.queue:
                stages |= phases[-1].stages
                written |= phases[-1].access & WRITES
    holders = '" and "'.join(others)
    reason = f'{first.first} takes over the memory of "{holders}"' if others else f"{first.first} starts it afresh"
    barriers = found[first.wave]
    if written:  # a barrier on one resource does not cover writes through another
        barriers.append(Barrier(None, 0, stages, written, first.stages, first.access, _UNDEFINED, _UNDEFINED, reason))
    if name in earlier:
        stages, written = stages | ring.phases[-1].stages, written | ring.phases[-1].access & WRITES
    stages = stages or first.stages  # the other queue had the memory, and a wait holds up only a barrier with a source
    barriers.append(
        Barrier(name, ring.mask, stages, written, first.stages, first.access, _UNDEFINED, first.layout, reason)
    )
