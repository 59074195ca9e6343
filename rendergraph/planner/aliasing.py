"""Places transient resources in shared memory, so that those whose lifetimes differ use the same bytes."""

from collections import defaultdict
from collections.abc import Mapping

import numpy as np

from rendergraph.core.rounding import round_up
from rendergraph.planner.loops import wave_spans
from rendergraph.planner.model import Heap, Placement, Requirement, Step

HEAP_LIMIT = 1 << 30  # every device can allocate this much at once; a larger resource gets a heap of its own


def lifetimes(waves: list[list[Step]]) -> dict[str, tuple[int, int]]:
    spans: dict[str, tuple[int, int]] = {}
    for index, wave in enumerate(waves):
        for use in (use for step in wave for use in step.uses):
            spans[use.resource] = spans.get(use.resource, (index,))[0], index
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
        alignment = max(needs[name].alignment for name in names)
        sizes = {name: round_up(needs[name].nbytes, alignment) for name in names}
        names.sort(key=lambda name: (-sizes[name], spans[name]))
        offsets = _pack([sizes[name] for name in names], [spans[name] if alias else (0, 0) for name in names])
        numbers = {chunk: len(heaps) + at for at, chunk in enumerate(sorted({o // HEAP_LIMIT for o in offsets}))}
        heaps += [Heap(0, alignment, memory_type)] * len(numbers)
        for name, address in zip(names, offsets, strict=True):
            heap, offset = numbers[address // HEAP_LIMIT], address % HEAP_LIMIT
            placements[name] = Placement(heap, offset, sizes[name], *spans[name])
            if offset + sizes[name] > heaps[heap].nbytes:
                heaps[heap] = heaps[heap]._replace(nbytes=offset + sizes[name])
    return placements, tuple(heaps)


def _pack(sizes: list[int], spans: list[tuple[int, int]]) -> list[int]:
    """Largest first, each into the lowest gap that those alive with it leave, and never across a heap's end."""
    first, last = np.array(spans).T
    starts, ends = np.zeros(len(sizes), np.int64), np.zeros(len(sizes), np.int64)
    for index, size in enumerate(sizes):
        rivals = ((first[:index] <= spans[index][1]) & (last[:index] >= spans[index][0])).nonzero()[0]
        rivals = rivals[starts[rivals].argsort()]
        gaps = np.zeros(len(rivals) + 1, np.int64)  # where each begins; the last has no end
        np.maximum.accumulate(ends[rivals], out=gaps[1:])
        if size <= HEAP_LIMIT < gaps.item(-1) + size:
            gaps = np.maximum(gaps, (gaps + size - 1) // HEAP_LIMIT * HEAP_LIMIT)
        fits = (starts[rivals] - gaps[:-1] >= size).nonzero()[0]
        start = gaps.item(fits[0] if len(fits) else -1)
        starts[index], ends[index] = start, start + size
    return [int(start) for start in starts]


def predecessors(placements: Mapping[str, Placement]) -> dict[str, list[str]]:
    """For each resource, those that last held its bytes: earlier in this frame, or else in the frame before."""
    names = sorted(placements, key=lambda name: placements[name].first)
    bounds = [((at.heap, at.offset), (at.heap, at.offset + at.nbytes)) for at in map(placements.__getitem__, names)]
    edges = {edge: index for index, edge in enumerate(sorted({edge for pair in bounds for edge in pair}))}
    holders = [0] * len(edges)
    found = {}
    for _frame in range(2):
        for index, (start, end) in enumerate(bounds):
            span = slice(edges[start], edges[end])
            found[names[index]] = [names[holder] for holder in sorted(set(holders[span]))]
            holders[span] = [index] * (span.stop - span.start)
    return found
