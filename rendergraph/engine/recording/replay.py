"""A plan with its memory and its recorded frames, and the cache that keeps a few of them."""

from collections.abc import Mapping
from functools import partial

from rendergraph.binding.bound import BoundGraph
from rendergraph.core.checks import Size
from rendergraph.core.errors import GraphError, user_site
from rendergraph.core.memo import Latest
from rendergraph.core.outline import Outline
from rendergraph.core.views import View, uncropped
from rendergraph.engine.context import DeviceContext
from rendergraph.engine.holdings import Holdings
from rendergraph.engine.recording.context import RecordingContext, region_of
from rendergraph.engine.recording.recorder import FrameInputs, Recorder, Recording
from rendergraph.engine.results.readback import Reading, buffer_reading, image_reading
from rendergraph.engine.storage import Storage
from rendergraph.engine.values.buffers import ValueBuffers
from rendergraph.planner.boxes import box_of
from rendergraph.planner.model import Request, Schedule
from rendergraph.planner.pipeline import schedule
from rendergraph.planner.recall import Recall
from rendergraph.vk.buffers import Buffer
from rendergraph.vk.commands import Region

_PLANS_KEPT = 32


def reading_of(source: Region | Buffer, view: View, holdings: Holdings) -> Reading:
    if isinstance(source, Region):
        return image_reading(source, view.stencil)
    return buffer_reading(source, holdings.layouts[view.name], holdings.declared_data(view.name))


class Replay:
    def __init__(
        self, schedule: Schedule, request: Request, holdings: Holdings, storage: Storage, output: str, slots: int
    ) -> None:
        self.schedule, self.request = schedule, request
        self.physical = storage.realise(holdings, schedule)
        self.retained = storage.retained_by(holdings, schedule)
        self.origins = {holdings.declarations[name].identity for name in self.retained}
        self.buffers = _buffers_of(holdings)
        self.recordings: list[Recording | None] = [None] * slots
        ends = {use.view: region_of(use, self.physical) for use in schedule.steps[-1].uses if use.view}
        self.readings = {view: reading_of(ends[view], view, holdings) for view in request.read}
        self.is_eventful = bool(self.readings) or len(schedule.submissions) > 1  # more than one plain submission
        self._output, self._output_name = ends.get(request.shown or View(output)), output

    def reading(self, view: View, *, resized: bool) -> Reading:
        """Of a view that was asked for, or of any rectangle of one.

        A window may be `resized` after a rectangle was chosen. One that is now outside is then moved in.
        """
        if not view.rect:
            return self.readings[view]
        box = box_of(view, self.schedule.resources[view.name], f"read= ({user_site()})", move_in=resized)
        source = self.readings[uncropped(view)].source
        assert isinstance(source, Region)
        return image_reading(source._replace(box=box), view.stencil)

    @property
    def output(self) -> Region:
        if not isinstance(self._output, Region):
            name = self._output_name
            raise GraphError(f'No pass writes the output "{name}". Give one color="{name}".')
        return self._output


def _buffers_of(holdings: Holdings) -> object:
    return [(holdings.declarations[name], layout) for name, layout in holdings.layouts.items()]


class Replays:
    """The most recently used plans. Switching back to one of them costs no planning and no recording."""

    def __init__(
        self, context: DeviceContext, storage: Storage, value_buffers: ValueBuffers, slots: int, recall: Recall
    ) -> None:
        self._context, self._storage, self._value_buffers, self._slots = context, storage, value_buffers, slots
        # The latest is last. An OrderedDict would hash keys as it iterates, and turn a Ctrl-C there into a KeyError.
        self._known: dict[tuple[Outline, Request], Replay] = {}
        self._recall, self._in_use = recall, Latest[Outline]()
        self.recorder = Recorder()
        self.planned = 0

    def _key(self, graph: BoundGraph, request: Request) -> tuple[Outline, Request]:
        """An image that nothing uses is no reason to plan again."""
        kept = graph.measured.union(view.name for view in (*request.read, request.shown) if view)
        return self._in_use.get((graph.outline, kept), lambda: graph.outline.without_unused_images(kept)), request

    def schedule(self, graph: BoundGraph, request: Request, holdings: Holdings) -> Schedule:
        if known := self._known.get(self._key(graph, request)):
            return known.schedule
        planned = schedule(graph.outline, request, partial(self._storage.measure, holdings), self._recall)
        self.planned += 1
        return planned

    def get(self, graph: BoundGraph, request: Request, holdings: Holdings, planned: Schedule) -> Replay:
        key, storage = self._key(graph, request), self._storage
        replay = self._known.pop(key, None)
        if not replay or (replay.retained, replay.buffers) != (
            storage.retained_by(holdings, planned),
            _buffers_of(holdings),
        ):
            replay = Replay(planned, request, holdings, storage, graph.outline.output, self._slots)
        self._known[key] = replay
        if len(self._known) > _PLANS_KEPT:
            del self._known[next(iter(self._known))]
        return replay

    def prune(self, holdings: Holdings, size: Size) -> None:
        """Drop the plans that keep memory of removed resources, or of another size of the renderer."""
        held = {content.resource for content in holdings.contents.values()}
        origins = {content.declaration.identity for content in holdings.contents.values()}
        for key, replay in list(self._known.items()):
            if not (
                held.issuperset(replay.retained.values()) or (replay.request.size == size and replay.origins <= origins)
            ):
                del self._known[key]

    def record(self, replay: Replay, graph: BoundGraph, turns: Mapping[str, int], slot: int) -> Recording:
        recording = replay.recordings[slot] = self.recorder.frame(self.inputs(replay, graph, turns, slot))
        for other in self._known.values():  # a stale frame of an idle plan would keep old textures and meshes alive
            if (old := other.recordings[slot]) and old.generation != recording.generation:
                other.recordings[slot] = None
        return recording

    def inputs(self, replay: Replay, graph: BoundGraph, turns: Mapping[str, int], slot: int) -> FrameInputs:
        context = RecordingContext(self._context, self._value_buffers, graph, replay.physical)
        return FrameInputs(context, replay.schedule, turns, slot)
