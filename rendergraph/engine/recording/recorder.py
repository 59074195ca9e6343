"""Records a schedule into a command buffer for each of its submissions."""

import itertools
from collections import Counter
from collections.abc import Callable, Hashable, Mapping
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from typing import NamedTuple
from weakref import WeakValueDictionary

from rendergraph.core.errors import GraphError
from rendergraph.engine.recording.bodies import Body, body_key
from rendergraph.engine.recording.context import RecordingContext
from rendergraph.engine.recording.kinds import RECORDERS, StepRecording
from rendergraph.engine.resources import Dependency
from rendergraph.planner.loops import count_steps, written_out
from rendergraph.planner.model import Barrier, Schedule, Step, Wave
from rendergraph.vk import lavapipe
from rendergraph.vk.api import Raw
from rendergraph.vk.commands import Commands
from rendergraph.vk.gpu import Handle
from rendergraph.vk.relay import Leg
from rendergraph.vk.requirements import require_stages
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
    waves = [wave for submission in schedule.submissions for wave in schedule.waves_of(submission)]
    return [step.name for wave, *_ in written_out(waves, turns) for step in wave.steps if step.declared]


class Recorded(NamedTuple):
    buffers: list[Raw | Leg]  # as `Uploads.submit` takes them
    handles: list[Handle]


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
    ) -> Recorded:
        """With `stamps`, the start of each submission and the end of each declared step are timed."""
        gpu, marks = context.device.gpu, itertools.count()
        for name in schedule.passes:  # first, since a barrier may not name a stage that the device lacks
            for batch in context.graph.passes[name].batches if name in context.graph.passes else ():
                require_stages(gpu, batch.program, batch.where)
        bodies: dict[Body, str] = {}
        offsets: Counter[str] = Counter()
        needs: list[object] = []

        def remembered(step: Step, context: RecordingContext, make: Callable[[], Body], view_mask: int = 0) -> Body:
            key = body_key(step, context, slot), view_mask
            if (body := self._bodies.get(key)) is None:
                body = self._bodies[key] = make()
                self.recorded += body.secondary is not None
            bodies[body] = step.name
            offsets[step.name] += body.offsets
            return body

        contexts: dict[tuple[tuple[str, str], ...], RecordingContext] = {(): context}

        def record(commands: Commands, waves: list[Wave]) -> None:
            if stamps:
                stamps.start(commands, next(marks))
            labels = _GroupLabels(commands)
            for wave, turn, names in written_out(waves, turns):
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
                        stamps.mark(commands, next(marks))
            labels.enter(())

        made = Recorded([], [])
        for submission in schedule.submissions:
            queue = gpu.compute if submission.queue == "async" else gpu.queue
            assert queue
            if made.handles:
                made.buffers.append(Leg(queue, submission.after))
            commands = Commands(gpu, f"frame, slot {slot}", queue=queue)
            record(commands, schedule.waves_of(submission))
            made.handles.append(commands.end((bodies, needs, context.physical, stamps)))
            made.buffers.append(commands.raw)
        if offsets:
            lavapipe.check_descriptor_sets(gpu, offsets.total(), f'pass "{offsets.most_common(1)[0][0]}"')
        self.recorded += 1
        return made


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
