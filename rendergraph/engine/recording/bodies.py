"""A pass's own commands, remembered under all that they depend on. Many draws get a secondary command buffer."""

from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass
from itertools import groupby

from rendergraph.binding.bound import Values
from rendergraph.core.accesses import Role
from rendergraph.engine.recording.context import RecordingContext
from rendergraph.engine.recording.shaders import PassShaders
from rendergraph.graph.addresses import BuiltinAddress
from rendergraph.planner.model import Step
from rendergraph.vk import lavapipe
from rendergraph.vk.commands import Commands
from rendergraph.vk.counting import Prelude
from rendergraph.vk.gpu import Handle
from rendergraph.vk.pipelines import Formats
from rendergraph.vk.rendering import Call, inheritance, record_calls

# Drivers take about a microsecond for each secondary in every submission. A few draws are cheaper to record again.
_FEW_CALLS = 16


@dataclass(frozen=True, eq=False)
class Body:
    """A pass's own commands for one slot."""

    secondary: Handle | None
    calls: list[Call]
    offsets: int  # how often it binds descriptors at other offsets, on a driver that limits that
    needs: object
    counted: Sequence[Prelude] = ()  # to be worked out before it runs

    def run(self, commands: Commands) -> None:
        if self.secondary:
            commands.execute(self.secondary)
        else:
            record_calls(commands, self.calls)


def body_of_calls(shaders: PassShaders, made: Iterable[Call], formats: Formats | None = None) -> Body:
    calls = list(made)
    offsets = _offset_changes(calls) if lavapipe.maps_descriptor_sets(shaders.gpu) else 0
    # Not every device can count in a secondary, and secondaries come from the main queue's pool.
    if len(calls) <= _FEW_CALLS or shaders.bound.statistics or shaders.is_async:
        return Body(None, calls, offsets, shaders.needs, shaders.counted)
    commands = Commands(shaders.gpu, str(shaders.bound.owner), inherits=inheritance(formats), shared=True)
    record_calls(commands, calls)
    return Body(commands.end(), [], offsets, shaders.needs, shaders.counted)


def _offset_changes(calls: list[Call]) -> int:
    return sum(1 for (_, _, offsets), _ in groupby(call[:3] for call in calls) if offsets)


def body_key(step: Step, context: RecordingContext, slot: int) -> Hashable:
    """All that a pass's own commands depend on. While it stays the same, they are not recorded again."""
    bound, value_buffers = context.graph.passes[step.name], context.value_buffers
    blocks = (
        value_buffers.places[step.name, index, at].identity(binding, context.turn)
        for index, batch in enumerate(bound.batches)
        for at, binding in enumerate(batch.bindings)
        if isinstance(binding, Values)
    )
    return (
        id(bound),
        step.queue,
        slot,
        tuple(
            (context.physical[use.resource], use.mask, use.layout) for use in step.uses if use.role is not Role.RESOLVE
        ),
        tuple(
            context.graph.layouts[use.view.name]
            for use in step.uses
            if use.view and use.role in (Role.VERTEX, Role.INDEX)
        ),
        tuple(context.graph.layouts.get(name) for name in bound.laid_out),
        tuple(blocks),
        tuple(objects.buffer for (owner, _), objects in value_buffers.objects.items() if owner is bound.owner),
        bound.extent and tuple(value_buffers.builtins(BuiltinAddress(bound.extent))),
    )
