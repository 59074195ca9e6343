"""Records a schedule into one command buffer."""

from collections import Counter
from collections.abc import Callable, Hashable, Mapping
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from weakref import WeakValueDictionary

from rendergraph.core.errors import GraphError
from rendergraph.engine.recording.bodies import Body, body_key
from rendergraph.engine.recording.context import RecordingContext
from rendergraph.engine.recording.kinds import RECORDERS, StepRecording
from rendergraph.engine.resources import Dependency
from rendergraph.planner.loops import count_steps, written_out
from rendergraph.planner.model import Barrier, Schedule, Step
from rendergraph.vk import lavapipe
from rendergraph.vk.commands import Commands
from rendergraph.vk.gpu import Handle
from rendergraph.vk.timestamps import Timestamps

_MOST_STEPS = 1_000_000


def timed_steps(schedule: Schedule, turns: Mapping[str, int]) -> list[str]:
    """The pass that each timestamp of a frame ends. Raises if loops make the frame too long to record."""
    if turns and (count := count_steps(schedule.steps, turns)) > _MOST_STEPS:
        loops = ", ".join(str(step.loop) for step in schedule.steps if step.kind == "loop")
        raise GraphError(
            f"{loops}: written out, the frame has {count:,} steps, and the most is {_MOST_STEPS:,}. "
            "Lower times=, and spread the work over several frames."
        )
    return [step.name for wave, *_ in written_out(schedule.waves, turns) for step in wave.steps if step.declared]


class Recorder:
    def __init__(self) -> None:
        self.recorded = 0
        self._bodies: WeakValueDictionary[Hashable, Body] = WeakValueDictionary()  # held by the frames that use them

    def frame(
        self,
        context: RecordingContext,
        schedule: Schedule,
        turns: Mapping[str, int],
        slot: int,
        stamps: Timestamps | None,
    ) -> Handle:
        """With `stamps`, the start of the frame and the end of each declared step are timed."""
        commands, marks = Commands(context.device.gpu, f"frame, slot {slot}"), 0
        bodies: dict[Body, str] = {}
        offsets: Counter[str] = Counter()
        needs: list[object] = []

        def remembered(step: Step, context: RecordingContext, make: Callable[[], Body]) -> Body:
            key = body_key(step, context, slot)
            if (body := self._bodies.get(key)) is None:
                body = self._bodies[key] = make()
                self.recorded += body.secondary is not None
            bodies[body] = step.name
            offsets[step.name] += body.offsets
            return body

        if stamps:
            stamps.mark(commands, 0)
        labels = _GroupLabels(commands)
        contexts: dict[tuple[tuple[str, str], ...], RecordingContext] = {(): context}
        for wave, turn, names in written_out(schedule.waves, turns):
            if (swaps := tuple(names.items())) not in contexts:
                contexts[swaps] = replace(
                    context,
                    physical={
                        **context.physical,
                        **{a: context.physical[b] for a, b in swaps if b in context.physical},
                    },
                )
            now = replace(contexts[swaps], turn=turn) if turn else contexts[swaps]
            if wave.barriers:
                _barrier(commands, wave.barriers, now)
            for step in wave.steps:
                if step.declared:
                    labels.enter(schedule.groups.get(step.name, ()))
                if step.kind != "end":
                    with commands.labelled(step.name):
                        RECORDERS[step.kind](
                            StepRecording(commands, step, now, slot, partial(remembered, step, now), needs)
                        )
                if stamps and step.declared:
                    marks += 1
                    stamps.mark(commands, marks)
        labels.enter(())
        if offsets:
            lavapipe.check_descriptor_sets(commands.gpu, offsets.total(), f'pass "{offsets.most_common(1)[0][0]}"')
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


class _GroupLabels:
    """The groups that a debugger shows around the passes."""

    def __init__(self, commands: Commands) -> None:
        self._commands, self._open = commands, list[tuple[str, ExitStack]]()

    def enter(self, groups: tuple[str, ...]) -> None:
        while [name for name, _ in self._open] != list(groups[: len(self._open)]):
            self._open.pop()[1].close()
        for name in groups[len(self._open) :]:
            self._open.append((name, label := ExitStack()))
            label.enter_context(self._commands.labelled(name))
