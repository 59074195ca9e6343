"""A frame's way: follow the graph's changes, pick a plan, write the values, replay the commands."""

from collections.abc import Sequence
from dataclasses import replace

from rendergraph.binding.binder import Binder
from rendergraph.core.checks import Array, Size
from rendergraph.core.errors import BindingError, GraphError, user_site
from rendergraph.core.views import Previous, View
from rendergraph.engine.context import DeviceContext
from rendergraph.engine.frame import Frame
from rendergraph.engine.once import Bakes
from rendergraph.engine.recording.replay import Replay, Replays, reading_of
from rendergraph.engine.recording.timings import Timings
from rendergraph.engine.results.exports import Exports
from rendergraph.engine.results.readback import ReadbackPool, Result
from rendergraph.engine.slots import Slots
from rendergraph.engine.storage import Storage
from rendergraph.engine.values.buffers import ValueBuffers
from rendergraph.engine.writes import Writes
from rendergraph.graph.graph import Graph
from rendergraph.planner.model import Request
from rendergraph.planner.resolves import resolved_name
from rendergraph.planner.sizes import sized_resources
from rendergraph.planner.steps import locate
from rendergraph.vk.api import Raw
from rendergraph.vk.commands import Region
from rendergraph.vk.images import Image
from rendergraph.vk.queues import Signal
from rendergraph.vk.swapchain import Swapchain


class Engine:
    """All that an open renderer holds. Whatever raises in here can be tried again."""

    def __init__(self, graph: Graph, context: DeviceContext, size: Size, slots: int, alias: bool) -> None:
        self.context, self.gpu = context, context.gpu
        self.binder = Binder(graph)
        self.slots = Slots(self.gpu, slots)
        self.storage = Storage(context)
        self.value_buffers = ValueBuffers(context.allocator, self.slots, context.uploads)
        self.replays = Replays(context, self.binder, self.storage, self.value_buffers, slots)
        self.bakes = Bakes(self.binder, self.storage)
        self.writes = Writes(self.storage, context.uploads)
        self.timings = Timings(self.gpu.queue)
        self.landings = ReadbackPool(context.allocator)
        self.exports = Exports(context.allocator, context.pipelines)
        self.changes = graph._watchers.subscribe()
        self.request = Request(size, alias=alias)
        self.replay: Replay | None = None  # the next frame's, while nothing has changed
        self.last: Replay | None = None
        self._sized_for: object = None

    def resize(self, size: Size) -> None:
        if size != self.request.size:
            self.request, self.replay = replace(self.request, size=size), None
            self.changes.structural = True

    def ask_for(self, read: frozenset[View]) -> None:
        """Change what each frame brings back."""
        if read != self.request.read:
            self.request, self.replay = replace(self.request, read=read), None

    def prepare(self) -> Replay:
        """Everything up to the plan of the next frame."""
        if self.changes.structural:
            self._restructure()
        elif self.bakes.watched and self.bakes.is_touched(self.changes):
            self.bakes.review()
            self.replay = None
        if self.replay is None:
            self.replay = self.replays.get(replace(self.request, baked=self.bakes.baked))
        return self.replay

    def render(self, swapchain: Swapchain | None, window_size: Size) -> Frame:
        gpu, slots, timings = self.gpu, self.slots, self.timings
        replay = self.prepare()
        slot = slots.next_free()
        self.value_buffers.write(self.changes, slot)
        recording = replay.recordings[slot]
        if recording is None or recording.generation != self.value_buffers.generation:
            recording = self.replays.record(replay, slot)
            timings.next_frame = 0
        switched = replay is not self.last
        timed = switched or slots.frames >= timings.next_frame or recording.plain is recording.timed
        if timed:
            timings.collect(gpu.queue.completed)

        buffers = [recording.commands(timed)]
        if switched:  # a plan's own barriers know only of the same plan before it
            buffers.insert(0, self.context.full_barrier.raw)
        results: dict[View, Result | Array] = {}
        if replay.readings or swapchain or self.writes.pending or self.context.uploads.pending:
            serial = self._submit_with_transfers(replay, buffers, results, swapchain, window_size)
        else:
            serial = gpu.queue.submit(buffers)

        slots.serials[slot], self.last = serial, replay
        if timed:
            timings.note(slots.frames, serial, recording)
        slots.frames += 1
        if self.bakes.due:
            self.bakes.ran()
            self.replay = None
        return Frame(gpu, serial, results)

    def _submit_with_transfers(
        self,
        replay: Replay,
        buffers: list[Raw],
        results: dict[View, Result | Array],
        swapchain: Swapchain | None,
        size: Size,
    ) -> int:
        exports, in_cuda = self.exports, self.exports.wanted
        copies = {
            view: exports.land(view, reading)
            if in_cuda and view in in_cuda
            else Result(self.landings, reading, exports)
            for view, reading in replay.readings.items()
        }
        buffers += [copy.commands for copy in copies.values()]
        jobs = self.writes.jobs()
        waits: Sequence[Signal] = ()
        signals: Sequence[Signal] = ()
        if shown := swapchain and swapchain.acquire(_presentable(replay.output), size):
            buffers.append(shown.commands)
            waits, signals = [(shown.acquired, 0)], [(shown.rendered, 0)]
        if in_cuda and not in_cuda.isdisjoint(copies):
            signals = [*signals, exports.signal]
        serial = self.context.uploads.submit(buffers, jobs, waits, signals)
        self.writes.pending.clear()
        for copy in copies.values():
            copy.lease.serial = serial
        results.update(copies)
        if swapchain and shown:
            swapchain.submitted(shown, serial)
        return serial

    def follow_graph(self) -> None:
        """Catch up with the graph's declarations and the size. The bindings may still be incomplete."""
        changes, binder = self.changes, self.binder
        if not changes.structural:
            return
        binder.refresh(changes)
        if changes.passes or changes.everything:
            for bound in binder.passes.values():
                for asset, _ in bound.assets:
                    asset._watchers.add(changes)
        if changes.everything or self._sized_for != (binder.outline, binder.layouts, self.request.size):
            specs = sized_resources(binder.outline, self.request.size)
            contents = {name: self.read(View(name)) for name in self.storage.relaid(binder)}
            if self.storage.follow(binder, specs, contents):
                self.replays.clear()
            self.value_buffers.resize(specs)
            self._sized_for = binder.outline, binder.layouts, self.request.size

    def _restructure(self) -> None:
        changes, binder = self.changes, self.binder
        self.replay = None
        self.follow_graph()
        self.request = replace(self.request, disabled=binder.disabled())
        self.value_buffers.lay_out(binder, changes)
        for asset in changes.assets:
            try:
                self.context.assets.refresh(asset)
            except BindingError:  # taking a mesh that no longer fits out of the graph is one way to mend it
                if any(asset in dict(bound.assets) for bound in binder.passes.values()):
                    raise
        self.bakes.follow(self.request)
        changes.passes.clear()
        changes.assets.clear()
        changes.structural = changes.everything = False

    def write(self, view: View, array: object) -> None:
        self.follow_graph()
        self.writes.add(view, array, self.binder.outline)
        if self.bakes.baked:
            self.changes.structural = True

    def read(self, view: View) -> Array:
        """A retained resource as it is now, in a submission of its own."""
        where, output = f"read({view}) ({user_site()})", self.binder.graph.output
        spec, part = locate(view, self.storage.specs, where)
        if spec.name == output:
            spec = self.storage.specs.get(resolved_name(output), spec)
            if spec.name not in self.storage.retained and not spec.persistent:
                fix = f'Give a pass color="{output}".' if self.last else "Call render() first."
                raise GraphError(f"{where}: no frame has written the output at this size. {fix}")
        if not spec.retained or spec.samples > 1 or isinstance(view, Previous):
            raise GraphError(f"{where}: it is gone once its frame ends. Ask for it with render(read=[{view}]).")
        target = self.storage.own(spec.name).held
        reading = reading_of(Region(target, part) if isinstance(target, Image) else target, view, self.storage)
        copy = Result(self.landings, reading, self.exports)
        barrier = self.context.full_barrier.raw
        serial = copy.lease.serial = self.context.uploads.submit([barrier, copy.commands, barrier])
        return Frame(self.gpu, serial, {view: copy})[view]

    def abandon(self) -> None:
        """Let go of the graph. This calls no Vulkan, so the garbage collector may do it."""
        self.changes.abandoned = True
        self.value_buffers.detach()
        self.landings.close()
        self.exports.close()

    def close(self) -> None:
        """Free everything now, though the traceback of an error may go on holding the engine and its parts."""
        context, storage = self.context, self.storage
        self.binder.graph._watchers.prune()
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
    return output._replace(part=output.part._replace(layers=1))
