"""A plan with its memory and its recorded frames, and the cache that keeps a few of them."""

from collections import OrderedDict
from collections.abc import Hashable
from dataclasses import dataclass

from rendergraph.binding.binder import Binder
from rendergraph.core.errors import GraphError
from rendergraph.core.views import View
from rendergraph.engine.context import DeviceContext
from rendergraph.engine.recording.calls import RecordingContext, region_of
from rendergraph.engine.recording.recorder import Recorder
from rendergraph.engine.resources import DeviceResource
from rendergraph.engine.results.readback import Reading, buffer_reading, image_reading
from rendergraph.engine.storage import Storage
from rendergraph.engine.values.buffers import ValueBuffers
from rendergraph.planner.model import Request, Schedule
from rendergraph.planner.pipeline import schedule
from rendergraph.vk.api import Raw
from rendergraph.vk.buffers import Buffer
from rendergraph.vk.commands import Region
from rendergraph.vk.gpu import Handle
from rendergraph.vk.timestamps import Timestamps

_PLANS_KEPT = 32


@dataclass(eq=False)
class Recording:
    """One slot's frame. Timestamps cost GPU time, so most frames run a twin without them."""

    generation: int
    timed: Handle
    plain: Handle
    stamps: Timestamps | None
    steps: list[str]
    runs: int = 0

    def commands(self, timed: bool) -> Raw:
        self.runs += 1
        return (self.timed if timed else self.plain).raw


def reading_of(source: Region | Buffer, view: View, storage: Storage) -> Reading:
    if isinstance(source, Region):
        return image_reading(source, view.stencil)
    return buffer_reading(source, storage.layouts[view.name], storage.declared_data(view.name))


class Replay:
    def __init__(self, schedule: Schedule, storage: Storage, read: frozenset[View], output: str, slots: int) -> None:
        self.schedule = schedule
        self.physical: dict[str, DeviceResource] = storage.realise(schedule)
        self.recordings: list[Recording | None] = [None] * slots
        ends = {use.view: region_of(use, self.physical) for use in schedule.steps[-1].uses if use.view}
        self.readings = {view: reading_of(ends[view], view, storage) for view in read}
        self._output, self._output_name = ends.get(View(output)), output

    @property
    def output(self) -> Region:
        if not isinstance(self._output, Region):
            name = self._output_name
            raise GraphError(f'No pass writes the output "{name}". Give one color="{name}".')
        return self._output


class Replays:
    """The most recently used plans. Switching back to one of them costs no planning and no recording."""

    def __init__(
        self, context: DeviceContext, binder: Binder, storage: Storage, value_buffers: ValueBuffers, slots: int
    ) -> None:
        self._context, self._binder, self._storage, self._transforms = context, binder, storage, value_buffers
        self._slots = slots
        self._known: OrderedDict[Hashable, Replay] = OrderedDict()
        self.recorder = Recorder()
        self.planned = 0

    def get(self, request: Request) -> Replay:
        outline = self._binder.outline
        key = outline, request, tuple(self._binder._laid_out.items())
        if (replay := self._known.pop(key, None)) is None:
            planned = schedule(outline, request, self._storage.measure)
            replay = Replay(planned, self._storage, request.read, outline.output, self._slots)
            self.planned += 1
        self._known[key] = replay
        if len(self._known) > _PLANS_KEPT:
            self._known.popitem(last=False)
        return replay

    def clear(self) -> None:
        self._known.clear()

    def record(self, replay: Replay, slot: int) -> Recording:
        gpu, planned, before = self._context.gpu, replay.schedule, replay.recordings[slot]
        context = RecordingContext(
            self._context, self._transforms, self._binder.passes, self._binder.layouts, replay.physical
        )
        steps = [step.name for step in planned.steps if step.declared]
        stamps = Timestamps(gpu, len(steps) + 1) if Timestamps.valid_bits(gpu) else None
        timed = self.recorder.frame(context, planned, slot, stamps)
        churns = before is not None and before.runs == 1  # then a twin would never get to run
        plain = self.recorder.frame(context, planned, slot, None) if stamps and not churns else timed
        recording = replay.recordings[slot] = Recording(self._transforms.generation, timed, plain, stamps, steps)
        for other in self._known.values():  # a stale frame of an idle plan would keep old textures and meshes alive
            if (old := other.recordings[slot]) and old.generation != recording.generation:
                other.recordings[slot] = None
        return recording
