"""Records a schedule into command buffers: one for each stretch of each of its submissions."""

from collections import Counter
from collections.abc import Callable, Hashable, Mapping
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from itertools import count, product
from operator import attrgetter
from typing import NamedTuple
from weakref import WeakValueDictionary

from rendergraph.core.errors import GraphError
from rendergraph.engine.recording.bodies import Body, body_key
from rendergraph.engine.recording.context import RecordingContext
from rendergraph.engine.recording.kinds import RECORDERS, Make, StepRecording
from rendergraph.engine.recording.stretches import Stretch, StretchContents, cut, inputs_of
from rendergraph.engine.resources import Dependency
from rendergraph.planner.loops import count_steps, written_out
from rendergraph.planner.model import Barrier, Schedule, Step, Wave
from rendergraph.vk import lavapipe
from rendergraph.vk.api import Raw
from rendergraph.vk.commands import Commands
from rendergraph.vk.features import FEATURES
from rendergraph.vk.gpu import Handle
from rendergraph.vk.queues import Queue
from rendergraph.vk.relay import Leg
from rendergraph.vk.requirements import require_stages
from rendergraph.vk.statistics import Counters, PassStatistics
from rendergraph.vk.timestamps import Timestamps

_MOST_STEPS = 1_000_000

_BodyOf = Callable[[Step, RecordingContext, Make, int], Body]


class FrameInputs(NamedTuple):
    context: RecordingContext
    schedule: Schedule
    turns: Mapping[str, int]
    slot: int


class Recording:
    """One slot's frame. `timed` and `plain` are as `Uploads.submit` takes them."""

    def __init__(self, generation: int, parts: list[Stretch | Leg]) -> None:
        self.generation, self._parts = generation, parts
        self._stretches = [part for part in parts if isinstance(part, Stretch)]
        self.timed: list[Raw | Leg] = [part.timed.raw if isinstance(part, Stretch) else part for part in parts]
        self.plain: list[Raw | Leg] = []  # until `record_plain`
        self.counts = any(stretch.counters for stretch in self._stretches)  # statistics come from every frame

    def record_plain(self, inputs: FrameInputs) -> None:
        """It waits until it is wanted, which a graph that changes in every frame never does."""
        self.plain = [_plain(part, inputs).raw if isinstance(part, Stretch) else part for part in self._parts]

    def fetch(self) -> None:
        """Call this once a timed run has finished."""
        for queries in (each for stretch in self._stretches for each in (stretch.stamps, stretch.counters) if each):
            queries.fetch()

    def seconds(self) -> dict[str, float]:
        totals: dict[str, float] = {}
        for stretch in self._stretches:
            if stretch.stamps:
                for name, seconds in zip(stretch.steps, stretch.stamps.seconds().tolist(), strict=True):
                    totals[name] = totals.get(name, 0) + seconds
        return totals

    def statistics(self) -> dict[str, PassStatistics]:
        counters = (stretch.counters for stretch in self._stretches if stretch.counters)
        return {name: counted for each in counters for name, counted in each.results().items()}


class Recorder:
    """It remembers stretches and bodies for as long as some recording holds them."""

    def __init__(self) -> None:
        self.recorded = 0
        self._stretches: WeakValueDictionary[Hashable, Stretch] = WeakValueDictionary()
        self._bodies: WeakValueDictionary[Hashable, Body] = WeakValueDictionary()

    def frame(self, inputs: FrameInputs) -> Recording:
        gpu, schedule, parts = inputs.context.device.gpu, inputs.schedule, list[Stretch | Leg]()
        _refuse_endless(schedule, inputs.turns)
        _require_stages(inputs.context, schedule)  # first, since a barrier may not name a stage that the device lacks
        begun: Counter[object] = Counter()
        for submission in schedule.submissions:
            queue = gpu.compute if submission.queue == "async" else gpu.queue
            assert queue
            if parts:
                parts.append(Leg(queue, submission.after))
            for waves in cut(schedule.waves_of(submission)):
                begun[first := waves[0].steps[0].name if waves else None] += 1
                parts.append(self._stretch((inputs.slot, queue, first, begun[first]), inputs, waves, queue))
        _check_offsets(inputs.context, [part for part in parts if isinstance(part, Stretch)])
        return Recording(inputs.context.value_buffers.generation, parts)

    def _stretch(self, key: Hashable, inputs: FrameInputs, waves: list[Wave], queue: Queue) -> Stretch:
        context, schedule, turns, slot = inputs
        known = self._stretches.get(key)
        contents = known.contents if known and known.contents.waves == waves else StretchContents.of(waves)
        depends_on = inputs_of(contents, context, schedule, turns)
        if known and known.contents is contents and known.inputs == depends_on:
            return known
        gpu, bodies = context.device.gpu, list[Body]()
        steps = [step for wave, *_ in written_out(waves, turns) for step in wave.steps if step.declared]
        stamps = Timestamps(context.device.allocator, len(steps) + 1) if steps and Timestamps.valid_bits(gpu) else None
        counters = _counters(context, steps)
        inputs = inputs._replace(context=replace(context, counters=counters)) if counters else inputs
        timed = _record(inputs, waves, queue, stamps, partial(self._body, slot, bodies))
        offsets = sum(body.offsets for body in bodies)
        names, plain = [step.name for step in steps], timed if counters or not stamps else None
        made = Stretch(contents, queue, depends_on, timed, plain, bodies, stamps, names, counters, offsets)
        self._stretches[key], self.recorded = made, self.recorded + 1
        return made

    def _body(
        self, slot: int, used: list[Body], step: Step, context: RecordingContext, make: Make, view_mask: int
    ) -> Body:
        key = body_key(step, context, slot), view_mask
        body = before = self._bodies.get(key)
        if body is None or body.bound is not context.graph.passes[step.name]:
            body = self._bodies[key] = make(before)
            kept = {run.secondary for run in before.runs} if before else ()
            self.recorded += sum(1 for run in body.runs if run.secondary and run.secondary not in kept)
        used.append(body)
        return body


def _refuse_endless(schedule: Schedule, turns: Mapping[str, int]) -> None:
    if turns and (steps := count_steps(schedule.steps, turns)) > _MOST_STEPS:
        loops = ", ".join(str(step.loop) for step in schedule.steps if step.kind == "loop")
        raise GraphError(
            f"{loops}: written out, the frame has {steps:,} steps, and the most is {_MOST_STEPS:,}. "
            "Lower times=, and spread the work over several frames."
        )


def _require_stages(context: RecordingContext, schedule: Schedule) -> None:
    if demanding := [bound for bound in context.graph.passes.values() if bound.with_optional_stages]:
        running = set(schedule.passes)
        for batch in (each for bound in demanding if bound.spec.name in running for each in bound.with_optional_stages):
            require_stages(context.device.gpu, batch.program, batch.where)


def _check_offsets(context: RecordingContext, stretches: list[Stretch]) -> None:
    if total := sum(stretch.offsets for stretch in stretches):
        busiest = max(max(stretches, key=attrgetter("offsets")).bodies, key=attrgetter("offsets"))
        lavapipe.check_descriptor_sets(context.device.gpu, total, str(busiest.bound.owner))


def _counters(context: RecordingContext, steps: list[Step]) -> Counters | None:
    gpu, passes = context.device.gpu, context.graph.passes
    runs = [step.name for step in steps if step.kind == "render" and passes[step.name].statistics]
    for name, feature in product(dict.fromkeys(runs), FEATURES["statistics"]):
        gpu.require(feature, f"{passes[name].owner} ({passes[name].owner.site}): statistics=True")
    return Counters(context.device.allocator, runs) if runs else None


def _plain(stretch: Stretch, inputs: FrameInputs) -> Handle:
    if stretch.plain is None:
        bodies = iter(stretch.bodies)
        stretch.plain = _record(inputs, stretch.contents.waves, stretch.queue, None, lambda *_: next(bodies))
    return stretch.plain


def _record(inputs: FrameInputs, waves: list[Wave], queue: Queue, stamps: Timestamps | None, body: _BodyOf) -> Handle:
    """With `stamps`, the start and the end of each declared step are timed."""
    context, schedule, turns, slot = inputs
    commands = Commands(context.device.gpu, f"frame, slot {slot}", queue=queue)
    labels, marks, needs = _GroupLabels(commands), count(), list[object]()
    contexts: dict[tuple[tuple[str, str], ...], RecordingContext] = {(): context}
    if stamps:
        stamps.mark(commands, next(marks))
    for wave, turn, names in written_out(waves, turns):
        if (swaps := tuple(names.items())) not in contexts:
            swapped = {a: context.physical[b] for a, b in swaps if b in context.physical}
            contexts[swaps] = replace(context, physical={**context.physical, **swapped})
        now = replace(contexts[swaps], turn=turn) if turn else contexts[swaps]
        if wave.barriers:
            _barrier(commands, wave.barriers, now)
        for step in wave.steps:
            if step.declared:
                labels.enter(schedule.groups.get(step.name, ()))
            if step.kind != "end":
                with commands.labelled(step.name):
                    RECORDERS[step.kind](StepRecording(commands, step, now, slot, partial(body, step, now), needs))
            if stamps and step.declared:
                stamps.mark(commands, next(marks))
    labels.enter(())
    return commands.end(needs)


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
