"""Records a schedule into one command buffer."""

from collections.abc import Callable, Hashable
from functools import partial
from weakref import WeakValueDictionary

from rendergraph.engine.recording.bodies import Body, body_key
from rendergraph.engine.recording.context import RecordingContext
from rendergraph.engine.recording.kinds import RECORDERS, StepRecording
from rendergraph.engine.resources import Dependency
from rendergraph.planner.model import Barrier, Schedule, Step
from rendergraph.vk import lavapipe
from rendergraph.vk.commands import Commands
from rendergraph.vk.gpu import Handle
from rendergraph.vk.timestamps import Timestamps


class Recorder:
    def __init__(self) -> None:
        self.recorded = 0
        self._bodies: WeakValueDictionary[Hashable, Body] = WeakValueDictionary()  # held by the frames that use them

    def frame(self, context: RecordingContext, schedule: Schedule, slot: int, stamps: Timestamps | None) -> Handle:
        """With `stamps`, the start of the frame and the end of each declared step are timed."""
        commands, marks = Commands(context.device.gpu, f"frame, slot {slot}"), 0
        bodies: dict[Body, str] = {}
        needs: list[object] = []

        def remembered(step: Step, make: Callable[[], Body]) -> Body:
            key = body_key(step, context, slot)
            if (body := self._bodies.get(key)) is None:
                body = self._bodies[key] = make()
                self.recorded += body.secondary is not None
            bodies[body] = step.name
            return body

        if stamps:
            stamps.mark(commands, 0)
        for wave in schedule.waves:
            if wave.barriers:
                _barrier(commands, wave.barriers, context)
            for step in wave.steps:
                if step.kind != "end":
                    with commands.labelled(step.name):
                        RECORDERS[step.kind](
                            StepRecording(commands, step, context, slot, partial(remembered, step), needs)
                        )
                if stamps and step.declared:
                    marks += 1
                    stamps.mark(commands, marks)
        if bodies:
            busiest = bodies[max(bodies, key=lambda body: body.offsets)]
            lavapipe.check_descriptor_sets(commands.gpu, sum(body.offsets for body in bodies), f'pass "{busiest}"')
        self.recorded += 1
        return commands.end((bodies, needs, context.physical, stamps))


def _barrier(commands: Commands, barriers: tuple[Barrier, ...], context: RecordingContext) -> None:
    dependency = Dependency()
    for barrier in barriers:
        if barrier.resource is None:
            dependency.memory.append(barrier.scopes)
        else:
            context.physical[barrier.resource].barrier(barrier, dependency)
    commands.barrier(*dependency.memory, buffers=dependency.buffers, images=dependency.images)
