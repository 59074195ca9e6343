"""Submits frames, and reads what they have left."""

from collections.abc import Callable, Sequence
from functools import partial

from rendergraph.core.checks import Array, Size
from rendergraph.core.errors import GraphError, closed_error, user_site
from rendergraph.core.views import Box, Previous, View, uncropped
from rendergraph.engine.context import DeviceContext
from rendergraph.engine.frame import Frame
from rendergraph.engine.holdings import Content, Holdings
from rendergraph.engine.preparation import Prepared, Preparer
from rendergraph.engine.recording.replay import Replay, reading_of
from rendergraph.engine.recording.timings import Timings
from rendergraph.engine.results.exports import Exports
from rendergraph.engine.results.readback import ReadbackPool, Result
from rendergraph.engine.shares import Shares
from rendergraph.graph.graph import Graph
from rendergraph.graph.shared import SharedImage
from rendergraph.graph.structures import land_in
from rendergraph.planner.boxes import box_of
from rendergraph.planner.resolves import resolved_name
from rendergraph.planner.steps import locate
from rendergraph.vk.api import Raw
from rendergraph.vk.commands import Region
from rendergraph.vk.images import Image
from rendergraph.vk.presenter import Presenter
from rendergraph.vk.queues import Signal


class Engine(Preparer):
    """All that an open renderer holds."""

    def __init__(self, graph: Graph, context: DeviceContext, size: Size, slots: int, alias: bool) -> None:
        super().__init__(graph, context, size, slots, alias)
        self.timings = Timings(self.gpu, self.slots)
        self.readbacks = ReadbackPool(context.allocator)
        self.exports = Exports(context.allocator, context.pipelines)
        self.shares = Shares(self.storage, self.graph.space, partial(_shareable, self.graph.output))
        self.last: Replay | None = None
        self._left = self.holdings  # by the last frame, which a later `write` does not change
        self._output: Content | None = None  # that a frame has written
        self._steady: Prepared | None = None  # whose next frame needs nothing but its values and one submission

    def render(self, presenter: Presenter | None, window_size: Size) -> Frame:
        prepared, slots, values, queue = self.prepare(), self.slots, self.value_buffers, self.gpu.queue
        frame, slot = slots.frames, slots.next_free()
        values.write(slot)
        recording = prepared.replay.recordings[slot]
        if (
            prepared is not self._steady
            or presenter
            or recording is None
            or recording.generation != values.generation
            or not recording.plain
            or frame >= self.timings.next_frame
            or self.writes.pending
            or self.context.uploads.pending
        ):
            return self._render_in_full(prepared, slot, presenter, window_size)
        serial = queue.submitted + 1
        try:
            queue.submit(recording.plain)
            slots.serials[slot], slots.frames = serial, frame + 1
        except BaseException:
            if queue.submitted == serial:  # what `then=` would do, for the price of a function
                slots.serials[slot], slots.frames = serial, frame + 1
            raise
        return Frame(self.gpu, serial, {})

    def _render_in_full(self, prepared: Prepared, slot: int, presenter: Presenter | None, window_size: Size) -> Frame:
        gpu, slots, timings, replay, frame = self.gpu, self.slots, self.timings, prepared.replay, self.slots.frames
        builds = prepared.structures.write(slots, slot) if prepared.structures else ()
        recording = replay.recordings[slot]
        if recording is None or recording.generation != self.value_buffers.generation:
            recording = self.replays.record(replay, prepared.graph, self.graph.turns, slot)
            timings.next_frame = 0
            for other in range(slots.count) if builds else ():  # so that the first move records nothing, in any slot
                if replay.recordings[other] is None:
                    self.replays.record(replay, prepared.graph, self.graph.turns, other)
        switched = replay is not self.last
        timed = switched or frame >= timings.next_frame or recording.counts
        if timed:
            timings.collect(gpu.queue.completed)

        def commit(serial: int) -> None:
            slots.serials[slot], slots.frames, self._ran_with = serial, frame + 1, prepared.once.fingerprints
            for feed, versions in builds:
                feed.built = versions
            if switched or prepared.holdings is not self._left:
                self._switch_to(prepared)
            if timed:
                timings.note(frame, serial, recording)
            if self.shares.any:
                self.shares.frame_submitted(prepared.holdings)
            has_more = replay.is_eventful or builds or prepared.shared_frames or self.shares.any
            self._steady = None if has_more else prepared

        if not (timed or recording.plain):
            recording.record_plain(self.replays.inputs(replay, prepared.graph, self.graph.turns, slot))
        if self.is_closing:
            raise closed_error()
        buffers = [*(recording.timed if timed else recording.plain)]
        if prepared.shared_frames:  # their writers' frames come before and after
            buffers.append(self.context.full_barrier.raw)
        if switched or prepared.shared_frames:  # a plan's own barriers know only of the same plan before it
            buffers.insert(0, self.context.full_barrier.raw)
        if replay.is_eventful or presenter or self.writes.pending or self.context.uploads.pending:
            return self._submit_with_transfers(prepared, buffers, commit, presenter, window_size)
        return Frame(gpu, gpu.queue.submit(buffers, (), (), commit), {})

    def _switch_to(self, prepared: Prepared) -> None:
        holdings, replay = prepared.holdings, prepared.replay
        output = holdings.contents[self._readable_output(holdings)]
        self.holdings, self._left, self.last = holdings, holdings, replay
        if output.spec.name in replay.retained:
            self._output = output
        elif self._output is not output:
            self._output = None
        self.replays.prune(holdings, replay.request.size)

    def _submit_with_transfers(
        self,
        prepared: Prepared,
        buffers: list[Raw],
        commit: Callable[[int], None],
        presenter: Presenter | None,
        size: Size,
    ) -> Frame:
        exports, in_cuda, replay = self.exports, self.exports.wanted, prepared.replay
        copies: dict[View, Result] = {}
        resized = presenter is not None and (self.last is None or self.last.request.size != size)
        for view in self._read_views:
            reading, whole = replay.reading(view, resized=resized), uncropped(view)
            shared = in_cuda and whole in in_cuda
            copies[view] = exports.land(whole, reading) if shared else Result(self.readbacks, reading, exports)
        buffers += [copy.commands for copy in copies.values()]
        jobs = self.writes.jobs(prepared.holdings) if self.writes.pending else ()
        waits: Sequence[Signal] = ()
        signals: Sequence[Signal] = ()
        if presenter and presenter.is_lost:  # a function of the user's has hidden the window
            presenter = None
        if shown := presenter and presenter.acquire(_presentable(replay.output), size):
            buffers.append(shown.commands)
            waits, signals = shown.waits, shown.signals
        if in_cuda and not in_cuda.isdisjoint(replay.readings):
            signals = [*signals, exports.signal]

        def commit_all(serial: int) -> None:
            commit(serial)
            self.writes.pending.clear()
            for copy in copies.values():
                copy.lease.serial = serial
            if presenter and shown:
                presenter.submitted(serial)

        return Frame(self.gpu, self.context.uploads.submit(buffers, jobs, waits, signals, commit_all), {**copies})

    def read(self, view: View) -> Array:
        """A retained resource as the last frame left it, or as it starts if no frame has used it."""
        content = self._left.contents.get(view.name)
        left = self.last and (view.name == self.graph.output or (content and content.resource))
        return self._read(view, self._left if left else self._follow_graph()[2])

    def share(self, name: str) -> SharedImage:
        self._steady = None
        known = self.last and _shareable(self.graph.output, self._left, name)
        return self.shares.get(name, self._left if known else self._follow_graph()[2])

    def _readable_output(self, holdings: Holdings) -> str:
        single = resolved_name(self.graph.output)
        return single if single in holdings.specs else self.graph.output

    def _read(self, view: View, holdings: Holdings) -> Array:
        where, output = f"read({view}) ({user_site()})", self.graph.output
        spec, part = locate(view, holdings.specs, where)
        if spec.name == output:
            spec = holdings.specs[self._readable_output(holdings)]
            if holdings.contents[spec.name] is not self._output and not spec.persistent:
                fix = f'Give a pass color="{output}".' if self.last else "Call render() first."
                raise GraphError(f"{where}: no frame has written the output at this size. {fix}")
        if not spec.retained or spec.samples > 1 or isinstance(view, Previous):
            raise GraphError(f"{where}: it is gone once its frame ends. Ask for it with render(read=[{view}]).")
        target = self.storage.own(holdings.contents[spec.name]).held
        box = box_of(view, spec, where)
        reading = reading_of(Region(target, part, box=box) if isinstance(target, Image) else target, view, holdings)
        copy = Result(self.readbacks, reading, self.exports)
        barrier = self.context.full_barrier.raw
        serial = copy.lease.serial = self.context.uploads.submit([barrier, copy.commands, barrier])
        return Frame(self.gpu, serial, {view: copy})[view]

    def abandon(self) -> None:
        """Let go of the graph. This calls no Vulkan, so the garbage collector may do it."""
        self.dirty.abandoned = True
        self.value_buffers.detach()
        for structure in self.binder.last.structures.values():
            land_in(structure.identity, None)
        self.readbacks.close()
        self.exports.close()
        self.shares.close()

    def close(self) -> None:
        """Free everything now, though the traceback of an error may go on holding the engine and its parts."""
        context, storage = self.context, self.storage
        self.graph.watchers.prune()
        vars(self).clear()
        try:
            if not context.gpu.unusable:
                context.finish()
        finally:
            storage.release()
        del storage
        context.tidy()


def _shareable(output: str, holdings: Holdings, name: str) -> Content | None:
    content = holdings.contents.get(name)
    if name == output:
        return holdings.contents.get(resolved_name(name), content)
    return content if content and content.spec.persistent else None


def _presentable(output: Region) -> Region:
    format = output.image.format
    if format.depth or format.scalar != "float":
        raise GraphError(f'A window cannot show the output: it is "{format.name}". Declare it as "rgba8".')
    first_slice = Box((0, 0, 0), (*output.extent[:2], 1), is_slice=True) if output.is_volume else None
    return output._replace(part=output.part._replace(layers=1), box=first_slice)
