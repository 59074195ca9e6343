"""Cuts a long frame into stretches, each a command buffer of its own, so that an edit records only the one it is in."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple
from zlib import crc32

from rendergraph.binding.bound import BoundPass
from rendergraph.engine.recording.bodies import Body, threads_of
from rendergraph.engine.recording.context import RecordingContext
from rendergraph.planner.loops import wave_spans
from rendergraph.planner.model import Schedule, Wave
from rendergraph.vk.gpu import Handle
from rendergraph.vk.queues import Queue
from rendergraph.vk.statistics import Counters
from rendergraph.vk.timestamps import Timestamps

_LONGEST = 128  # waves. A frame with no more is one command buffer, which is the cheapest to submit.
_NEVER = 1 << 32  # a rank above any other


class StretchContents(NamedTuple):
    """Some waves, and the names that they use."""

    waves: list[Wave]
    passes: list[str]
    resources: list[str]
    loops: list[str]

    @classmethod
    def of(cls, waves: list[Wave]) -> "StretchContents":
        steps = [step for wave in waves for step in wave.steps]
        resources = {use.resource for step in steps for use in step.uses}
        resources.update(barrier.resource for wave in waves for barrier in wave.barriers if barrier.resource)
        resources.update(name for step in steps if step.loop for pair in step.loop.swap for name in pair)
        passes, loops = [step.name for step in steps if step.declared], [s.loop.name for s in steps if s.loop]
        return cls(waves, passes, list(resources), loops)


@dataclass(eq=False)
class Stretch:
    """Timestamps cost GPU time, so one that is replayed gets a second recording, `plain`, which has none."""

    contents: StretchContents
    queue: Queue
    inputs: object
    timed: Handle
    plain: Handle | None
    bodies: list[Body]  # in the order of their use
    stamps: Timestamps | None
    steps: list[str]  # the pass that each timestamp ends
    counters: Counters | None
    offsets: int  # of all its bodies


def inputs_of(
    contents: StretchContents, context: RecordingContext, schedule: Schedule, turns: Mapping[str, int]
) -> object:
    """All that the commands depend on besides the waves. The stretch keeps alive the objects whose ids these are."""
    graph, values = context.graph, context.value_buffers
    names = list(filter(graph.passes.__contains__, contents.passes))  # a rehearsal adds copies of its own
    passes: list[BoundPass] = list(map(graph.passes.__getitem__, names))
    return (
        list(map(id, passes)),
        passes,
        list(map(values.identity, names)),
        list(map(context.physical.get, contents.resources)),
        list(map(schedule.groups.get, contents.passes)),
        list(map(turns.get, contents.loops)),
        [threads_of(bound, context) for bound in passes if bound.dispatch],
        graph.layouts,
        graph.structures and (graph.structures, context.physical, values.generation),
    )


def cut(waves: list[Wave]) -> Iterator[list[Wave]]:
    """Names decide where, not positions, so that most cuts stay when passes come and go. No loop is cut."""
    if len(waves) <= _LONGEST:
        return iter([waves])
    ranks = [crc32(wave.steps[0].name.encode(errors="replace")) for wave in waves]
    for first, last in wave_spans([wave.steps for wave in waves]).items():
        ranks[first + 1 : last + 1] = [_NEVER] * (last - first)
    return (waves[start:stop] for start, stop in _halves(ranks, 0, len(waves)))


def _halves(ranks: Sequence[int], start: int, stop: int) -> Iterator[tuple[int, int]]:
    margin = (stop - start) // 3
    if stop - start <= _LONGEST or (lowest := min(ranks[start + margin : stop - margin])) == _NEVER:
        yield start, stop
    else:
        middle = ranks.index(lowest, start + margin)
        yield from _halves(ranks, start, middle)
        yield from _halves(ranks, middle, stop)
