"""A pass's own commands, remembered under all that they depend on. Many draws get secondary command buffers."""

from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass
from itertools import chain, groupby
from typing import NamedTuple

from rendergraph.binding.bound import BoundDraw, BoundPass
from rendergraph.core.accesses import Role
from rendergraph.core.rounding import ceil_div
from rendergraph.engine.recording.context import RecordingContext
from rendergraph.engine.recording.draws import DrawCalls
from rendergraph.engine.recording.shaders import PassShaders
from rendergraph.graph.addresses import BuiltinAddress
from rendergraph.planner.model import Step
from rendergraph.vk import lavapipe
from rendergraph.vk.commands import Commands
from rendergraph.vk.counting import Prelude
from rendergraph.vk.gpu import Handle
from rendergraph.vk.pipelines import Formats
from rendergraph.vk.rendering import Call, Targets, inheritance, record_calls

# Drivers take about a microsecond for each secondary in every submission. So a few calls are recorded inline, and many
# are cut into few runs: enough that retouching a draw records little again, and more where draws cost more anyway.
_FEW_CALLS, _SHORTEST_RUN = 16, 128
_MOST_RUNS, _MOST_TEXTURED_RUNS = 4, 40


class CallRun(NamedTuple):
    """Neighbouring calls of a pass."""

    secondary: Handle | None
    calls: Sequence[Call | None]  # if there is no secondary; or, one for each draw, to make the next run from
    needs: object
    offsets: int = 0  # how often it binds descriptors at other offsets, on a driver that limits that
    counted: Sequence[Prelude] = ()  # to be worked out before it runs


@dataclass(frozen=True, eq=False)
class Body:
    """A pass's own commands for one slot."""

    bound: BoundPass
    runs: list[CallRun]

    @property
    def is_inline(self) -> bool:
        return not any(run.secondary for run in self.runs)

    @property
    def offsets(self) -> int:
        return sum(run.offsets for run in self.runs)

    @property
    def counted(self) -> list[Prelude]:
        return [command for run in self.runs for command in run.counted]

    def record(self, commands: Commands) -> None:
        if self.is_inline:
            record_calls(commands, filter(None, (call for run in self.runs for call in run.calls)))
        else:
            commands.execute(*(run.secondary for run in self.runs if run.secondary))


def body_of_calls(shaders: PassShaders, made: Iterable[Call]) -> Body:
    calls = list(made)
    return Body(shaders.bound, [_run(shaders, calls, None, inline=_is_inline(shaders, len(calls)), keep=False)])


def body_of_draws(new_shaders: Callable[[], PassShaders], targets: Targets, before: Body | None) -> Body:
    """`before` is the body that it had until some of its draws were retouched."""
    shaders = new_shaders()
    bound, draws, runs = shaders.bound, shaders.draws, []
    inline, textured = _is_inline(shaders, len(draws)), any(batch.own_textures for batch in bound.batches)
    length = max(_SHORTEST_RUN, ceil_div(len(draws), _MOST_TEXTURED_RUNS if textured else _MOST_RUNS))
    unused = chain([shaders], iter(new_shaders, None))  # each run has its own, whose objects go with it
    for index, start in enumerate(range(0, len(draws), length)):
        now, earlier = draws[start : start + length], before.bound.draws[start : start + length] if before else ()
        if before and now == earlier:
            runs.append(before.runs[index])
            continue
        shaders = next(unused)
        known = before.runs[index] if before and not before.runs[index].counted else None
        calls = _calls(DrawCalls(shaders, targets), now, earlier, known.calls if known else ())
        runs.append(_run(shaders, calls, targets.formats, inline=inline, keep=textured))
    return Body(bound, runs)


def _calls(
    maker: DrawCalls, draws: Sequence[BoundDraw], earlier: Sequence[BoundDraw], known: Sequence[Call | None]
) -> list[Call | None]:
    if not known:
        return list(map(maker.call, draws))
    return [call if draw is old else maker.call(draw) for draw, old, call in zip(draws, earlier, known, strict=True)]


def _is_inline(shaders: PassShaders, calls: int) -> bool:
    """Not every device can count in a secondary, and secondaries come from the main queue's pool."""
    return calls <= _FEW_CALLS or shaders.bound.statistics or shaders.is_async


def _run(
    shaders: PassShaders, calls: Sequence[Call | None], formats: Formats | None, *, inline: bool, keep: bool
) -> CallRun:
    secondary, gpu = None, shaders.gpu
    offsets = _offset_changes(calls) if lavapipe.maps_descriptor_sets(gpu) else 0
    if not inline:
        commands = Commands(gpu, str(shaders.bound.owner), inherits=inheritance(formats), shared=True)
        record_calls(commands, filter(None, calls))
        secondary = commands.end()
    return CallRun(secondary, calls if inline or keep else (), shaders.needs, offsets, shaders.counted)


def _offset_changes(calls: Sequence[Call | None]) -> int:
    return sum(1 for (_, _, offsets), _ in groupby(call[:3] for call in calls if call) if offsets)


def body_key(step: Step, context: RecordingContext, slot: int) -> Hashable:
    """All that a pass's own commands depend on, but for what retouching its draws changes."""
    bound, layouts = context.graph.passes[step.name], context.graph.layouts
    blocks = context.value_buffers.identity(step.name)
    return (
        bound.lineage,
        step.queue,
        slot,
        tuple(
            [
                (context.physical[use.resource], use.mask, use.layout)
                for use in step.uses
                if use.role is not Role.RESOLVE
            ]
        ),
        tuple([layouts[use.view.name] for use in step.uses if use.view and use.role in (Role.VERTEX, Role.INDEX)]),
        tuple(map(layouts.get, bound.laid_out)) if layouts else (),
        blocks,
        blocks.take_turns and context.turn,
        threads_of(bound, context),
    )


def threads_of(bound: BoundPass, context: RecordingContext) -> Hashable:
    """They may follow an image that the pass does not use."""
    return bound.dispatch and bound.extent and tuple(context.value_buffers.builtins(BuiltinAddress(bound.extent)))
