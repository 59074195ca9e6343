"""Records a schedule: one primary command buffer for the frame, and a secondary for each pass of many draws."""

from collections.abc import Hashable
from dataclasses import dataclass
from itertools import groupby
from typing import Any, NamedTuple
from weakref import WeakValueDictionary

from rendergraph.binding.bound import Builtin, Values
from rendergraph.core.accesses import Role
from rendergraph.core.checks import Size
from rendergraph.core.views import View, as_written
from rendergraph.engine.recording.calls import CallBuilder, RecordingContext, image_region_of, region_of
from rendergraph.engine.resources import Dependency
from rendergraph.planner.model import DEPTH_LOCATION, Barrier, Schedule, Step
from rendergraph.planner.steps import TARGETS
from rendergraph.vk import lavapipe
from rendergraph.vk.buffers import Buffer
from rendergraph.vk.commands import Commands
from rendergraph.vk.gpu import Handle
from rendergraph.vk.rendering import Attachment, Call, Targets, inheritance, record_calls, rendering
from rendergraph.vk.timestamps import Timestamps

# Drivers take about a microsecond for each secondary in every submission. A few draws are cheaper to record again.
_FEW_CALLS = 16


class RawImage(NamedTuple):
    handle: Any
    view: Any
    format: int
    size: Size
    layout: int


class RawBuffer(NamedTuple):
    handle: Any
    nbytes: int


@dataclass(frozen=True, eq=False)
class Body:
    """A pass's own commands for one slot."""

    secondary: Handle | None
    calls: list[Call]
    offsets: int  # how often it binds descriptors at other offsets, on a driver that limits that
    needs: object


class Recorder:
    def __init__(self) -> None:
        self.recorded = 0
        self._bodies: WeakValueDictionary[Hashable, Body] = WeakValueDictionary()  # held by the frames that use them

    def frame(self, context: RecordingContext, schedule: Schedule, slot: int, stamps: Timestamps | None) -> Handle:
        """With `stamps`, the start of the frame and the end of each declared step are timed."""
        commands, bodies, marks = Commands(context.context.gpu, f"frame, slot {slot}"), {}, 0
        if stamps:
            stamps.mark(commands, 0)
        for wave in schedule.waves:
            if wave.barriers:
                _barrier(commands, wave.barriers, context)
            for step in wave.steps:
                if step.kind != "end":
                    with commands.labelled(step.name):
                        if body := self._step(commands, step, context, slot):
                            bodies[body] = step.name
                if stamps and step.declared:
                    marks += 1
                    stamps.mark(commands, marks)
        if bodies:
            busiest = bodies[max(bodies, key=lambda body: body.offsets)]
            lavapipe.check_descriptor_sets(commands.gpu, sum(body.offsets for body in bodies), f'pass "{busiest}"')
        self.recorded += 1
        return commands.end((bodies, context.physical, stamps))

    def _step(self, commands: Commands, step: Step, context: RecordingContext, slot: int) -> Body | None:
        if step.kind in ("copy", "history", "clear"):
            _transfer(commands, step, context)
            return None
        targets = _targets(step, context) if step.kind in ("render", "resolve") else None
        body = self._body(step, targets, context, slot) if step.declared else None
        if targets:
            with rendering(commands, targets, secondary=bool(body and body.secondary)):
                _run(commands, body)
        else:
            _run(commands, body)
        return body

    def _body(self, step: Step, targets: Targets | None, context: RecordingContext, slot: int) -> Body:
        key = _identity(step, context, slot)
        if (body := self._bodies.get(key)) is None:
            body = self._bodies[key] = _record_body(step, targets, context, slot, key)
            self.recorded += body.secondary is not None
        return body


def _identity(step: Step, context: RecordingContext, slot: int) -> Hashable:
    """All that a pass's own commands depend on. While it stays the same, they are not recorded again."""
    bound, value_buffers = context.passes[step.name], context.value_buffers
    blocks = (
        value_buffers.places[step.name, index, at].identity(binding)
        for index, batch in enumerate(bound.batches)
        for at, binding in enumerate(batch.bindings)
        if isinstance(binding, Values)
    )
    return (
        id(bound),
        slot,
        tuple(
            (context.physical[use.resource], use.mask, use.layout) for use in step.uses if use.role is not Role.RESOLVE
        ),
        tuple(
            context.layouts[use.view.name] for use in step.uses if use.view and use.role in (Role.VERTEX, Role.INDEX)
        ),
        tuple(blocks),
        tuple(objects.buffer for (owner, _), objects in value_buffers.objects.items() if owner is bound.owner),
        bound.extent and tuple(value_buffers.builtins(Builtin(bound.extent))),
    )


def _record_body(step: Step, targets: Targets | None, context: RecordingContext, slot: int, key: Hashable) -> Body:
    bound = context.passes[step.name]
    builder = CallBuilder(context, step, targets, slot)
    calls = list(builder.calls())
    offsets = _offset_changes(calls) if lavapipe.maps_descriptor_sets(context.context.gpu) else 0
    if len(calls) <= _FEW_CALLS and not bound.record:
        return Body(None, calls, offsets, (builder.needs, key))
    inherits = inheritance(targets.formats if targets else None)
    commands = Commands(context.context.gpu, f'pass "{step.name}"', inherits=inherits, shared=True)
    if bound.record:
        bound.record(commands.raw, _raw_handles(step, context))
    record_calls(commands, calls)
    return Body(commands.end(), [], offsets, (builder.needs, key))


def _offset_changes(calls: list[Call]) -> int:
    return sum(1 for (_, _, offsets), _ in groupby(call[:3] for call in calls) if offsets)


def _run(commands: Commands, body: Body | None) -> None:
    if body and body.secondary:
        commands.execute(body.secondary)
    elif body:
        record_calls(commands, body.calls)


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


def _transfer(commands: Commands, step: Step, context: RecordingContext) -> None:
    if step.kind == "clear":
        (use,) = step.uses
        context.physical[use.resource].clear(use, commands)
    else:
        commands.copy(*(region_of(use, context.physical) for use in step.uses))


def _barrier(commands: Commands, barriers: tuple[Barrier, ...], context: RecordingContext) -> None:
    dependency = Dependency()
    for barrier in barriers:
        if barrier.resource is None:
            dependency.memory.append(barrier.scopes)
        else:
            context.physical[barrier.resource].barrier(barrier, dependency)
    commands.barrier(*dependency.memory, buffers=dependency.buffers, images=dependency.images)
