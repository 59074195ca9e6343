"""A frame's way: bind the graph, pick a plan, write the values, replay the commands.

Preparing a frame derives results and remembers them, but changes nothing that a later frame could show. Only a
submission or a `write` does, in one step. So looking has no side effects, and an exception leaves no trace.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from rendergraph.binding.binder import Binder
from rendergraph.binding.bound import BoundGraph
from rendergraph.core.checks import Array, Size
from rendergraph.core.errors import BindingError, GraphError, user_site
from rendergraph.core.memo import Latest
from rendergraph.core.views import Box, Previous, View, uncropped
from rendergraph.engine.context import DeviceContext
from rendergraph.engine.frame import Frame
from rendergraph.engine.holdings import Content, Holdings, holdings_for
from rendergraph.engine.live_view import LiveView
from rendergraph.engine.once import Fingerprints, OncePasses, OnceReview
from rendergraph.engine.recording.replay import Replay, Replays, reading_of
from rendergraph.engine.recording.timings import Timings
from rendergraph.engine.results.exports import Exports
from rendergraph.engine.results.readback import ReadbackPool, Result
from rendergraph.engine.slots import Slots
from rendergraph.engine.storage import Storage
from rendergraph.engine.structures.review import StructureReview, built_structures
from rendergraph.engine.values.buffers import ValueBuffers
from rendergraph.engine.writes import Writes
from rendergraph.graph.assets import UPDATES, Asset, version_of
from rendergraph.graph.display import Sight
from rendergraph.graph.graph import Graph
from rendergraph.graph.structures import land_in
from rendergraph.planner.boxes import box_of
from rendergraph.planner.model import Request
from rendergraph.planner.resolves import resolved_name
from rendergraph.planner.steps import locate
from rendergraph.vk.api import Raw
from rendergraph.vk.commands import Region
from rendergraph.vk.images import Image
from rendergraph.vk.queues import Signal
from rendergraph.vk.swapchain import Swapchain


@dataclass(frozen=True, slots=True)
class Prepared:
    """The next frame. It stands for as long as each of the first five is the engine's own, by identity."""

    stamp: object
    updates: object
    programs: object
    asked: Request
    ran_with: Fingerprints
    graph: BoundGraph
    holdings: Holdings
    once: OnceReview
    replay: Replay
    structures: StructureReview | None


class Engine:
    """All that an open renderer holds."""

    def __init__(self, graph: Graph, context: DeviceContext, size: Size, slots: int, alias: bool) -> None:
        self.context, self.gpu = context, context.gpu
        self.binder = Binder(graph)
        self.graph = self.binder.graph
        self.slots = Slots(self.gpu, slots)
        self.storage = Storage(context)
        self.dirty = self.graph.watchers.subscribe()
        self.value_buffers = ValueBuffers(context.allocator, self.slots, context.uploads, self.dirty)
        self.replays = Replays(context, self.storage, self.value_buffers, slots)
        self.writes = Writes(self.storage, context.uploads)
        self.timings = Timings(self.gpu.queue)
        self.readbacks = ReadbackPool(context.allocator)
        self.exports = Exports(context.allocator, context.pipelines)
        self.request = Request(size, alias=alias, one_queue=self.gpu.compute is None)  # as the user asked
        self._read_views: frozenset[View] = frozenset()  # with their rectangles, which no plan depends on
        self._sight: Sight | None = None

        # What frames and writes have left behind.
        self.holdings = Holdings()
        self.last: Replay | None = None
        self._ran_with: Fingerprints = {}
        self._output: Content | None = None  # that a frame has written

        # What is remembered only to save time.
        self._prepared: Prepared | None = None
        self._next_holdings = Latest[Holdings]()
        self._once = OncePasses()
        self._live_view = LiveView(self.graph, self.dirty)
        self._uploaded: tuple[list[Asset], list[int]] = [], []

    def resize(self, size: Size) -> None:
        if size != self.request.size:
            self.request = replace(self.request, size=size)

    def ask_for(self, read: frozenset[View]) -> None:
        """Change what each frame brings back."""
        whole = frozenset(map(uncropped, read))
        if whole != self.request.read:
            self.request = replace(self.request, read=whole)
        self._read_views = read

    def show(self, sight: Sight | None) -> None:
        """Change what a window gets."""
        if sight != self._sight:
            self._prepared = None
            self._sight = sight

    def prepare(self) -> Prepared:
        if self.graph.followers:
            self.graph.announce_frame(self.request.size)
        known = self._prepared
        if (
            known is None
            or known.stamp is not self.graph.stamp
            or known.updates is not UPDATES.stamp
            or known.asked is not self.request
            or known.ran_with is not self._ran_with
            or known.programs is not self.binder.programs
            or (known.once.watched and known.once.is_touched(self.dirty))
            or (known.structures and not known.structures.stands())
        ):
            self._prepared = None
            try:
                known = self._prepared = self._prepare_anew()
            except (GraphError, BindingError) as error:
                self.graph.explain(error)
                raise
        return known

    def _prepare_anew(self) -> Prepared:
        inputs = self.graph.stamp, UPDATES.stamp, self.binder.programs, self.request, self._ran_with
        graph, request, holdings = self._follow_graph()
        try:
            once = self._once.review(graph, holdings, request, self.writes.names(holdings), self._ran_with)
            request = replace(request, up_to_date=once.up_to_date, built=built_structures(graph.structures, holdings))
            planned = self.replays.schedule(graph.outline, request, holdings)
        except GraphError:
            graph.refuse_missing(request.disabled)  # the likelier cause
            raise
        graph.refuse_missing(request.disabled, planned.culled)
        replay = self.replays.get(graph.outline, request, holdings, planned)
        self.value_buffers.lay_out(graph, holdings.specs, self.graph.turns)
        self._upload_updates(graph.assets)
        structures = None
        if graph.structures:
            structures = StructureReview(self.context, graph.structures, replay.physical, request.built, once.inputs)
        return Prepared(*inputs, graph, holdings, once, replay, structures)

    def _follow_graph(self) -> tuple[BoundGraph, Request, Holdings]:
        """The graph as it is now. Its bindings may still be incomplete."""
        graph, request = self.binder.bound(), replace(self.request, disabled=self.graph.disabled)
        if self._sight:
            graph, request = self._live_view.added_to(graph, request, self._sight)
        identities = [each.identity for each in graph.images.values()]
        identities += [each.identity for each in graph.structures.values()]
        inputs = graph.outline, identities, graph.buffers, graph.layouts, request.size, request.disabled
        before = self.holdings
        holdings = self._next_holdings.get(
            inputs, lambda: holdings_for(graph, request, before, lambda name: self._read(View(name), before))
        )
        return graph, replace(request, confined=holdings.confined), holdings

    def _upload_updates(self, assets: list[Asset]) -> None:
        now = assets, list(map(version_of, assets))
        if now != self._uploaded:
            known = dict(zip(*self._uploaded, strict=True))
            if updated := {asset for asset, version in zip(*now, strict=True) if version != known.get(asset, 0)}:
                self.context.assets.refresh(updated)
            self._uploaded = now

    def render(self, swapchain: Swapchain | None, window_size: Size) -> Frame:
        gpu, slots, timings, prepared = self.gpu, self.slots, self.timings, self.prepare()
        replay, frame, slot = prepared.replay, slots.frames, slots.next_free()
        self.value_buffers.write(slot)
        builds = prepared.structures.write(slots, slot) if prepared.structures else ()
        recording = replay.recordings[slot]
        if recording is None or recording.generation != self.value_buffers.generation:
            recording = self.replays.record(replay, prepared.graph, self.graph.turns, slot)
            timings.next_frame = 0
            for other in range(slots.count) if builds else ():  # so that the first move records nothing, in any slot
                if replay.recordings[other] is None:
                    self.replays.record(replay, prepared.graph, self.graph.turns, other)
        switched, held = replay is not self.last, self.holdings
        timed = switched or frame >= timings.next_frame or recording.plain is recording.timed
        if timed:
            timings.collect(gpu.queue.completed)

        def commit(serial: int) -> None:
            slots.serials[slot], slots.frames, self._ran_with = serial, frame + 1, prepared.once.fingerprints
            for feed, versions in builds:
                feed.built = versions
            if switched or prepared.holdings is not held:
                self._switch_to(prepared)
            if timed:
                timings.note(frame, serial, recording)

        buffers = recording.commands(timed)
        if switched:  # a plan's own barriers know only of the same plan before it
            buffers.insert(0, self.context.full_barrier.raw)
        if replay.is_eventful or swapchain or self.writes.pending or self.context.uploads.pending:
            return self._submit_with_transfers(prepared, buffers, commit, swapchain, window_size)
        return Frame(gpu, gpu.queue.submit(buffers, (), (), commit), {})

    def _switch_to(self, prepared: Prepared) -> None:
        holdings, replay = prepared.holdings, prepared.replay
        output = holdings.contents[self._readable_output(holdings)]
        self.holdings, self.last = holdings, replay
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
        swapchain: Swapchain | None,
        size: Size,
    ) -> Frame:
        exports, in_cuda, replay = self.exports, self.exports.wanted, prepared.replay
        copies: dict[View, Result] = {}
        resized = swapchain is not None and (self.last is None or self.last.request.size != size)
        for view in self._read_views:
            reading, whole = replay.reading(view, resized=resized), uncropped(view)
            shared = in_cuda and whole in in_cuda
            copies[view] = exports.land(whole, reading) if shared else Result(self.readbacks, reading, exports)
        buffers += [copy.commands for copy in copies.values()]
        jobs = self.writes.jobs(prepared.holdings) if self.writes.pending else ()
        waits: Sequence[Signal] = ()
        signals: Sequence[Signal] = ()
        if shown := swapchain and swapchain.acquire(_presentable(replay.output), size):
            buffers.append(shown.commands)
            waits, signals = [(shown.acquired, 0)], [(shown.rendered, 0)]
        if in_cuda and not in_cuda.isdisjoint(replay.readings):
            signals = [*signals, exports.signal]

        def commit_all(serial: int) -> None:
            commit(serial)
            self.writes.pending.clear()
            for copy in copies.values():
                copy.lease.serial = serial
            if swapchain and shown:
                swapchain.submitted(shown, serial)

        return Frame(self.gpu, self.context.uploads.submit(buffers, jobs, waits, signals, commit_all), {**copies})

    def write(self, view: View, array: object, offset: int) -> None:
        known = self._prepared
        if known and (known.stamp, known.asked, known.programs) == (
            self.graph.stamp,
            self.request,
            self.binder.programs,
        ):
            graph, holdings = known.graph, known.holdings
        else:
            graph, _, holdings = self._follow_graph()
        key, write = self.writes.captured(view, array, offset, holdings, graph.outline)
        if known and write.name in known.once.inputs:
            self._prepared = None
        self.holdings, self.writes.pending[key] = holdings, write

    def read(self, view: View) -> Array:
        """A retained resource as the last frame left it, or as it starts if no frame has used it."""
        content = self.holdings.contents.get(view.name)
        left = self.last and (view.name == self.graph.output or (content and content.resource))
        return self._read(view, self.holdings if left else self._follow_graph()[2])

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

    def close(self) -> None:
        """Free everything now, though the traceback of an error may go on holding the engine and its parts."""
        context, storage = self.context, self.storage
        self.graph.watchers.prune()
        vars(self).clear()
        if not context.gpu.unusable:
            context.finish()
        storage.release()
        del storage
        context.tidy()


def _presentable(output: Region) -> Region:
    format = output.image.format
    if format.depth or format.scalar != "float":
        raise GraphError(f'A window cannot show the output: it is "{format.name}". Declare it as "rgba8".')
    first_slice = Box((0, 0, 0), (*output.extent[:2], 1), is_slice=True) if output.is_volume else None
    return output._replace(part=output.part._replace(layers=1), box=first_slice)
