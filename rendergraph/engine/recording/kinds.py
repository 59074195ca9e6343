"""One recorder for each kind of step."""

from collections.abc import Callable
from typing import Any, NamedTuple

from rendergraph.core.accesses import Role
from rendergraph.core.checks import Size
from rendergraph.core.views import View, as_written
from rendergraph.engine.recording.bodies import Body, body_of_calls
from rendergraph.engine.recording.context import RecordingContext, image_region_of, region_of
from rendergraph.engine.recording.dispatches import dispatch_calls
from rendergraph.engine.recording.draws import DrawCalls
from rendergraph.engine.recording.shaders import PassShaders
from rendergraph.planner.model import DEPTH_LOCATION, Step
from rendergraph.planner.steps import TARGETS
from rendergraph.vk.buffers import Buffer
from rendergraph.vk.commands import Commands
from rendergraph.vk.limits import check_limits
from rendergraph.vk.rendering import Attachment, Targets, inheritance, rendering


class RawImage(NamedTuple):
    handle: Any
    view: Any
    format: int
    size: Size
    layout: int


class RawBuffer(NamedTuple):
    handle: Any
    nbytes: int


class StepRecording(NamedTuple):
    commands: Commands
    step: Step
    context: RecordingContext
    slot: int
    remembered: Callable[[Callable[[], Body]], Body]  # gives the pass's body, which it makes only if it must

    def shaders(self) -> PassShaders:
        return PassShaders(self.context, self.step, self.slot)


def _render(at: StepRecording) -> None:
    targets = _targets(at.step, at.context)
    owner = at.context.graph.passes[at.step.name].owner
    check_limits(at.commands.gpu, targets.demands(), f"{owner} ({owner.site})")

    def make() -> Body:
        shaders = at.shaders()
        return body_of_calls(shaders, DrawCalls(shaders, targets), targets.formats)

    body = at.remembered(make)
    with rendering(at.commands, targets, secondary=bool(body.secondary)):
        body.run(at.commands)


def _compute(at: StepRecording) -> None:
    def make() -> Body:
        shaders = at.shaders()
        return body_of_calls(shaders, dispatch_calls(shaders))

    at.remembered(make).run(at.commands)


def _custom(at: StepRecording) -> None:
    def make() -> Body:
        bound = at.context.graph.passes[at.step.name]
        commands = Commands(at.commands.gpu, str(bound.owner), inherits=inheritance(None), shared=True)
        assert bound.record
        bound.record(commands.raw, _raw_handles(at.step, at.context))
        return Body(commands.end(), [], 0, bound)

    at.remembered(make).run(at.commands)


def _copy(at: StepRecording) -> None:
    at.commands.copy(*(region_of(use, at.context.physical) for use in at.step.uses))


def _clear(at: StepRecording) -> None:
    (use,) = at.step.uses
    at.context.physical[use.resource].clear(use, at.commands)


def _resolve(at: StepRecording) -> None:
    with rendering(at.commands, _targets(at.step, at.context), secondary=False):
        pass


RECORDERS: dict[str, Callable[[StepRecording], None]] = {
    "render": _render,
    "compute": _compute,
    "custom": _custom,
    "copy": _copy,
    "history": _copy,
    "clear": _clear,
    "resolve": _resolve,
}


def _raw_handles(step: Step, context: RecordingContext) -> dict[str | View, RawImage | RawBuffer]:
    handles: dict[str | View, RawImage | RawBuffer] = {}
    for use in step.uses:
        assert use.view
        at, name = region_of(use, context.physical), as_written(use.view)
        if isinstance(at, Buffer):
            handles[name] = RawBuffer(at.raw, at.nbytes)
        else:
            handles[name] = RawImage(
                at.image.raw, at.image.view(at.part), at.image.stored.raw, at.extent[:2], int(at.layout)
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
