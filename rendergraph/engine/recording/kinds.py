"""One recorder for each kind of step."""

from collections.abc import Callable
from contextlib import nullcontext
from functools import partial
from typing import Any, NamedTuple

from rendergraph.core.accesses import Role, Traits
from rendergraph.core.checks import Size
from rendergraph.core.mips import ChainView, at_any_level
from rendergraph.core.names import Named
from rendergraph.core.views import View, as_written
from rendergraph.engine.recording.bodies import Body, CallRun, body_of_calls, body_of_draws
from rendergraph.engine.recording.builds import record_build, record_gather
from rendergraph.engine.recording.context import RecordingContext, image_region_of, region_of
from rendergraph.engine.recording.dispatches import dispatch_calls
from rendergraph.engine.recording.rays import ray_calls
from rendergraph.engine.recording.shaders import PassShaders
from rendergraph.planner.model import DEPTH_LOCATION, Step
from rendergraph.planner.steps import TARGETS
from rendergraph.vk.buffers import Buffer
from rendergraph.vk.commands import EVERYTHING, Commands
from rendergraph.vk.counting import record_counting
from rendergraph.vk.limits import check_limits
from rendergraph.vk.rendering import Attachment, Targets, inheritance, rendering
from rendergraph.vk.requirements import check_multiview
from rendergraph.vk.resampling import Resampling


class RawImage(NamedTuple):
    handle: Any
    view: Any
    format: int
    size: Size
    layout: int


class RawBuffer(NamedTuple):
    handle: Any
    nbytes: int


Make = Callable[[Body | None], Body]  # takes the body that the pass had before its draws were retouched, if any


class StepRecording(NamedTuple):
    commands: Commands
    step: Step
    context: RecordingContext
    slot: int
    remembered: Callable[[Make, int], Body]  # makes the pass's body for a view mask, but only if it must
    needs: list[object]  # what else must outlive the commands

    def shaders(self) -> PassShaders:
        if Traits.EACH_MIP not in self.step.traits:
            return PassShaders(self.context, self.step, self.slot)
        # The pass was bound for no level in particular, with a draw for each mip.
        mip = next(use.view.mip for use in self.step.uses if isinstance(use.view, ChainView) and not use.view.above)
        step = self.step.using(use._replace(view=at_any_level(use.view)) for use in self.step.uses)
        shaders = PassShaders(self.context, step, self.slot)
        shaders.draws = tuple(each for each in shaders.draws if each.number == mip)
        return shaders


def _render(at: StepRecording) -> None:
    gpu, bound = at.commands.gpu, at.context.graph.passes[at.step.name]
    targets, where = _targets(at.step, at.context), f"{bound.owner} ({bound.owner.site})"
    check_limits(gpu, targets.demands(), where)
    renderings = [targets]
    if bound.multiview:
        stages = {code.stage for batch in bound.batches for code in batch.program.stages}
        check_multiview(gpu, targets.first.drawn_part.layers, stages, where)
        renderings = targets.for_every_view(gpu)

    bodies = [at.remembered(partial(body_of_draws, at.shaders, each), each.view_mask) for each in renderings]
    for body in bodies:
        record_counting(at.commands, body.counted)
    counters = at.context.counters if bound.statistics else None
    with counters.counting(at.commands) if counters else nullcontext():
        for each, body in zip(renderings, bodies, strict=True):
            if body is not bodies[0]:
                at.commands.barrier(EVERYTHING)
            with rendering(at.commands, each, secondary=not body.is_inline):
                body.record(at.commands)


def _compute(at: StepRecording) -> None:
    def make(_: Body | None) -> Body:
        shaders = at.shaders()
        return body_of_calls(shaders, dispatch_calls(shaders))

    body = at.remembered(make, 0)
    record_counting(at.commands, body.counted)
    body.record(at.commands)


def _rays(at: StepRecording) -> None:
    def make(_: Body | None) -> Body:
        shaders = at.shaders()
        return body_of_calls(shaders, ray_calls(shaders))

    at.remembered(make, 0).record(at.commands)


def _gather(at: StepRecording) -> None:
    at.needs.append(record_gather(at.commands, at.step, at.context, at.slot))


def _build(at: StepRecording) -> None:
    record_build(at.commands, at.step, at.context)


def _custom(at: StepRecording) -> None:
    def make(_: Body | None) -> Body:
        bound = at.context.graph.passes[at.step.name]
        commands = Commands(at.commands.gpu, str(bound.owner), inherits=inheritance(None), shared=True)
        assert bound.record
        bound.record(commands.raw, _raw_handles(at.step, at.context))
        return Body(bound, [CallRun(commands.end(), (), None)])

    at.remembered(make, 0).record(at.commands)


def _copy(at: StepRecording) -> None:
    (source, target), device, physical = at.step.uses, at.context.device, at.context.physical
    if target.role not in TARGETS:
        at.commands.copy(region_of(source, physical), region_of(target, physical))
        return
    regions = image_region_of(source, physical), image_region_of(target, physical)
    resampling = Resampling(device.allocator, device.pipelines, *regions, at.step.reduce)
    resampling.record(at.commands)
    at.needs.append(resampling)


def _clear(at: StepRecording) -> None:
    (use,) = at.step.uses
    at.context.physical[use.resource].clear(use, at.commands)


def _resolve(at: StepRecording) -> None:
    with rendering(at.commands, _targets(at.step, at.context), secondary=False):
        pass


RECORDERS: dict[str, Callable[[StepRecording], None]] = {
    "render": _render,
    "compute": _compute,
    "rays": _rays,
    "gather": _gather,
    "build": _build,
    "build meshes": _build,
    "custom": _custom,
    "copy": _copy,
    "history": _copy,
    "clear": _clear,
    "resolve": _resolve,
}


def _raw_handles(step: Step, context: RecordingContext) -> dict[str | View, RawImage | RawBuffer]:
    handles = Named[str | View, RawImage | RawBuffer](lacks=f'the reads= and writes= of pass "{step.name}" have no')
    for use in step.uses:
        assert use.view
        at, name = region_of(use, context.physical), as_written(use.view)
        if isinstance(at, Buffer):
            handles[name] = RawBuffer(at.raw, at.nbytes)
        else:
            handles[name] = RawImage(
                at.image.raw,
                at.image.view(at.part, "3d" if at.is_volume else None),
                at.image.stored.raw,
                at.extent[:2],
                int(at.layout),
            )
    return handles


def _targets(step: Step, context: RecordingContext) -> Targets:
    resolves = {use.location: image_region_of(use, context.physical) for use in step.uses if use.role is Role.RESOLVE}
    at = {
        use.location: Attachment(
            image_region_of(use, context.physical),
            resolves.get(use.location),
            use.clear,
            use.reads,
            use.writes,
            use.store,
        )
        for use in step.uses
        if use.role in TARGETS
    }
    return Targets([at.get(location) for location in range(max(at) + 1)], at.get(DEPTH_LOCATION))
