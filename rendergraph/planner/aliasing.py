"""Places transient resources in shared memory, so that those whose lifetimes differ use the same bytes."""

from collections import defaultdict
from collections.abc import Mapping
from itertools import chain

from rendergraph.core.rounding import round_up
from rendergraph.planner.loops import wave_spans
from rendergraph.planner.model import Heap, Placement, Requirement, Step
from rendergraph.planner.waves import Event

HEAP_LIMIT = 1 << 30  # every device can allocate this much at once; a larger resource gets a heap of its own


def lifetimes(events: Mapping[str, list[Event]], waves: list[list[Step]]) -> dict[str, tuple[int, int]]:
    spans = {name: (each[0][0], each[-1][0]) for name, each in events.items()}
    for first, last in wave_spans(waves).items():
        for name in {use.resource for wave in waves[first:last] for step in wave for use in step.uses}:
            spans[name] = min(spans[name][0], first), max(spans[name][1], last)
    return spans


def place(
    needs: Mapping[str, Requirement], spans: Mapping[str, tuple[int, int]], alias: bool
) -> tuple[dict[str, Placement], tuple[Heap, ...]]:
    groups: dict[tuple[int, str | None], list[str]] = defaultdict(list)
    for name, need in needs.items():
        groups[need.memory_type, name if need.nbytes > HEAP_LIMIT else None].append(name)
    placements: dict[str, Placement] = {}
    heaps: list[Heap] = []
    for (memory_type, _), names in groups.items():
        alignment = max([needs[name].alignment for name in names])
        sizes = {name: round_up(needs[name].nbytes, alignment) for name in names}
        names.sort(key=spans.__getitem__)
        names.sort(key=sizes.__getitem__, reverse=True)
        ordered = list(map(sizes.__getitem__, names))
        starts = _packed(ordered, list(map(spans.__getitem__, names))) if alias else _in_a_row(ordered)
        numbers = {chunk: at for at, chunk in enumerate(sorted({each // HEAP_LIMIT for each in starts}), len(heaps))}
        ends = dict.fromkeys(numbers.values(), 0)
        for name, start, size in zip(names, starts, ordered, strict=True):
            heap, offset = numbers[start // HEAP_LIMIT], start % HEAP_LIMIT
            placements[name] = Placement(heap, offset, size, *spans[name])
            if offset + size > ends[heap]:
                ends[heap] = offset + size
        heaps += [Heap(end, alignment, memory_type) for end in ends.values()]
    return placements, tuple(heaps)


def _packed(sizes: list[int], spans: list[tuple[int, int]]) -> list[int]:
    """Largest first, each into the lowest gap that those alive with it leave."""
    waves = range(max([last for _, last in spans]) + 1)
    alive: list[list[tuple[int, int]]] = [[] for _ in waves]  # the bytes that are taken in each
    born: list[list[tuple[int, int]]] = [[] for _ in waves]
    starts = []
    for size, (first, last) in zip(sizes, spans, strict=True):
        start = 0
        for taken, end in sorted(chain(alive[first], *born[first + 1 : last + 1])):
            if start + size <= taken:
                break
            if end > start:
                start = end if end + size <= HEAP_LIMIT else _within_a_heap(end, size)
        starts.append(start)
        born[first].append(extent := (start, start + size))
        for wave in alive[first : last + 1]:
            wave.append(extent)
    return starts


def _in_a_row(sizes: list[int]) -> list[int]:
    starts, end = [], 0
    for size in sizes:
        starts.append(_within_a_heap(end, size))
        end = starts[-1] + size
    return starts


def _within_a_heap(start: int, size: int) -> int:
    """`start`, or the next heap's if the bytes would reach across the end of one."""
    return start if size > HEAP_LIMIT else max(start, (start + size - 1) // HEAP_LIMIT * HEAP_LIMIT)


def predecessors(placements: Mapping[str, Placement]) -> dict[str, list[str]]:
    """For each resource, those that last held its bytes: earlier in this frame, or else in the frame before."""
    names = sorted(placements, key=lambda name: placements[name].first)
    extents = [placements[name][:3] for name in names]  # heap, offset and bytes
    bounds = {each: (each[:2], (each[0], each[1] + each[2])) for each in set(extents)}
    edges = {edge: index for index, edge in enumerate(sorted({edge for pair in bounds.values() for edge in pair}))}
    spans = {each: (edges[start], edges[end]) for each, (start, end) in bounds.items()}
    holders, found = [0] * len(edges), {}
    for index, (start, end) in enumerate(map(spans.__getitem__, extents)):  # as the frame before leaves them
        holders[start:end] = [index] * (end - start)
    for index, (start, end) in enumerate(map(spans.__getitem__, extents)):
        found[names[index]] = list(map(names.__getitem__, sorted({*holders[start:end]})))
        holders[start:end] = [index] * (end - start)
    return found
