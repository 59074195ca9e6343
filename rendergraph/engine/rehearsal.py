"""Runs a renderer's next frame in a way that leaves no trace, to see what each pass writes and how long it takes."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from statistics import median
from typing import NamedTuple

from rendergraph.binding.texels import Texels
from rendergraph.core.accesses import Access, PassSpec, Role, Traits
from rendergraph.core.checks import Array
from rendergraph.core.declarations import ImageDeclaration
from rendergraph.core.outline import Outline, SizedBuffer
from rendergraph.core.specs import ImageSpec, Part, ResourceSpec
from rendergraph.core.views import View
from rendergraph.engine.engine import Engine
from rendergraph.engine.recording.context import RecordingContext, region_of
from rendergraph.engine.recording.recorder import FrameInputs, Recorder, Recording
from rendergraph.engine.resource_kinds import create_resource
from rendergraph.engine.resources import DeviceResource
from rendergraph.engine.results.previews import shown_planes
from rendergraph.engine.results.readback import ReadbackPool, Reading, Result, buffer_reading, image_reading
from rendergraph.planner.boxes import Place, is_volume
from rendergraph.planner.model import Schedule
from rendergraph.planner.order import declared_steps
from rendergraph.planner.pipeline import schedule
from rendergraph.vk.commands import EVERYTHING, Commands, Region

_BUDGET = 256 << 20  # bytes of copies in one run; a longer chain is run several times
_TIMED_RUNS = 3


class Probe(NamedTuple):
    """One mip of one layer or slice, or a buffer, that a pass writes."""

    after: str
    resource: ResourceSpec
    mip: int
    layer: int

    @property
    def copy(self) -> str:
        return f'"{self.resource.name}" mip {self.mip} layer {self.layer} after "{self.after}"'

    @property
    def nbytes(self) -> int:
        resource = self.resource
        if isinstance(resource, ImageSpec):
            return resource.format.nbytes(resource.size_at(self.mip))
        return resource.part_bytes(Part(0, 1, 0, 1))


class Snapshot(NamedTuple):
    probe: Probe
    array: Array
    texels: Texels | None  # None for a buffer


class Rehearsal:
    def __init__(self, engine: Engine) -> None:
        self._engine, prepared = engine, engine.prepare()
        self.graph, self._holdings, self._replay = prepared.graph, prepared.holdings, prepared.replay
        self.schedule, self.request = self._replay.schedule, self._replay.request
        self._slot = engine.slots.next_free()
        engine.value_buffers.write(self._slot)
        if prepared.structures:
            prepared.structures.write(engine.slots, self._slot)

    def snapshots(self) -> Iterator[Snapshot]:
        """What each pass wrote, as it stood after that pass. For a `once` pass that is up to date, what it holds."""
        batch: list[Probe] = []
        nbytes = 0
        for probe in self._probes():
            if batch and nbytes + probe.nbytes > _BUDGET:
                yield from self._capture(batch)
                batch, nbytes = [], 0
            batch.append(probe)
            nbytes += probe.nbytes
        yield from self._capture(batch)

    def seconds(self) -> dict[str, float]:
        """Each pass's GPU time in the real plan: the median of a few runs."""
        runs = []
        for _ in range(_TIMED_RUNS):
            recording = self._run(self.schedule, self._replay.physical)
            recording.fetch()
            runs.append(recording.seconds())
        return {name: median(run[name] for run in runs) for name in runs[0]}

    def _probes(self) -> Iterator[Probe]:
        resources, shown = self.schedule.resources, {*self.schedule.passes, *self.request.up_to_date}
        for spec, steps in declared_steps(self.graph.outline, resources):
            if not (isinstance(spec, PassSpec) and spec.name in shown):
                continue
            written = (use for step in steps for use in step.uses if use.writes)
            yield from dict.fromkeys(
                Probe(spec.name, resources[use.resource], mip, layer)
                for use in written
                for part in resources[use.resource].parts(use.mask)
                for mip in range(part.mip, part.mip + part.mips)
                for layer in _shown(Place(resources[use.resource], part._replace(mip=mip), use.box))
            )

    def _capture(self, probes: list[Probe]) -> Iterator[Snapshot]:
        storage, copies = self._engine.storage, {View(probe.copy): probe for probe in probes}
        holdings = self._holdings
        request = replace(self.request, read=self.request.read | copies.keys(), alias=True)
        planned = schedule(_with_probes(self.graph.outline, probes), request, partial(storage.measure, holdings))
        physical = storage.realise(holdings, planned)
        wanted: list[tuple[Probe, Reading]] = []
        ends = {use.view: use for use in planned.steps[-1].uses}
        for view, probe in copies.items():
            source = region_of(ends[view], physical)
            if isinstance(source, Region):
                aspects = (False, True) if source.image.format.stencil else (False,)
                wanted += [(probe, image_reading(source, stencil)) for stencil in aspects]
            else:
                name = probe.resource.name
                wanted.append((probe, buffer_reading(source, holdings.layouts[name], holdings.declared_data(name))))
        pool = ReadbackPool(self._engine.context.allocator)
        results = [Result(pool, reading) for _, reading in wanted]
        self._run(planned, physical, results)
        pool.close()
        for (probe, reading), result in zip(wanted, results, strict=True):
            yield Snapshot(probe, result.array(), reading.decoder.texels)

    def _run(
        self,
        planned: Schedule,
        physical: Mapping[str, DeviceResource],
        results: Sequence[Result] = (),
    ) -> Recording:
        """One submission: set aside all that outlives a frame, run the frame, and put everything back."""
        engine, context = self._engine, self._engine.context
        recording_context = RecordingContext(context, engine.value_buffers, self.graph, physical)
        frame = Recorder().frame(FrameInputs(recording_context, planned, engine.graph.turns, self._slot))
        writes = engine.writes.jobs(self._holdings)  # they stay pending, for the real frame
        made = (content.resource for content in self._holdings.contents.values())
        spares = {kept: self._spare(kept) for kept in made if kept and not kept.is_derived}
        commands = Commands(engine.gpu, "undo a rehearsal")
        commands.barrier(EVERYTHING)
        for kept, spare in spares.items():
            spare.copy_to(kept, commands)
        commands.barrier(EVERYTHING)
        undo = commands.end()
        saves = [job for kept, spare in spares.items() for job in (spare.start, partial(kept.copy_to, spare))]
        buffers = [context.full_barrier.raw, *frame.timed, *(result.commands for result in results), undo.raw]
        engine.gpu.queue.wait(context.uploads.submit(buffers, [*saves, *writes]))
        return frame

    def _spare(self, kept: DeviceResource) -> DeviceResource:
        spare = create_resource(self._engine.gpu, kept.spec, None, kept.held.name)
        spare.allocate(self._engine.context.allocator)
        return spare


def _shown(place: Place) -> list[int]:
    if not is_volume(place.resource):
        return [place.part.layer + layer for layer in shown_planes(place.part.layers, volume=False)]
    return [(place.box.offset[2] if place.box else 0) + each for each in shown_planes(place.planes, volume=True)]


def _with_probes(outline: Outline, probes: list[Probe]) -> Outline:
    """The graph with a copy pass behind each pass, for each thing that it writes."""
    images, buffers = list(outline.images), list(outline.buffers)
    groups = {spec.name: spec.groups for spec in outline.passes}
    copies: dict[str, list[PassSpec]] = defaultdict(list)
    for probe in probes:
        source = probe.resource
        if isinstance(source, ImageSpec):
            view = View(source.name, mip=probe.mip, layer=probe.layer)
            images.append(ImageDeclaration(probe.copy, source.format, source.clear, source.size_at(probe.mip)))
        else:
            view = View(source.name)
            buffers.append(SizedBuffer(probe.copy, probe.nbytes, persistent=False))
        accesses = Access(view, Role.COPY_FROM), Access(View(probe.copy), Role.COPY_TO, writes=True)
        copies[probe.after].append(
            PassSpec(probe.copy, "copy", accesses, Traits.FILLS_MIPS, groups=groups[probe.after])
        )
    passes = tuple(each for spec in outline.passes for each in (spec, *copies[spec.name]))
    return replace(outline, images=tuple(images), buffers=tuple(buffers), passes=passes)
