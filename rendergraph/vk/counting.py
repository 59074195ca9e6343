"""An indirect command that takes its number of instances or groups from a counter, which only the GPU knows."""

from collections.abc import Sequence
from functools import cache
from typing import Protocol

from rendergraph.core.bundled import ROOT
from rendergraph.spirv import Program, Recipe, Source
from rendergraph.spirv.programs import build
from rendergraph.vk.api import vk
from rendergraph.vk.buffers import Buffer
from rendergraph.vk.commands import EVERYTHING, Commands
from rendergraph.vk.descriptors import DescriptorSets
from rendergraph.vk.memory import Allocator
from rendergraph.vk.pipelines import PipelineKey, Pipelines
from rendergraph.vk.rendering import Call, record_calls

COUNT_OFFSETS = {"uint32": 32, "int32": 32, "float32": 36}  # where count.comp leaves the count, by its type
_WORDS, _NBYTES = 5, 40


@cache
def _program() -> Program:
    return build([Recipe(compute=Source(ROOT / "shaders" / "builtin" / "count.comp", None, "glsl"))])[0]


class Prelude(Protocol):
    """A dispatch that fills `buffer` for a pass. `copies` are offsets in it, and where else those words go."""

    buffer: Buffer
    call: Call

    @property
    def copies(self) -> Sequence[tuple[int, Buffer, int]]: ...


class CountedCommand:
    """`words` are the command. The one at `at` becomes the counter, capped at `most`, over `per_unit`, rounded up."""

    def __init__(
        self,
        allocator: Allocator,
        pipelines: Pipelines,
        counter: Buffer,
        words: Sequence[int],
        *,
        at: int,
        most: int,
        per_unit: int = 1,
    ) -> None:
        name = f"the command from {counter.name}"
        self.buffer = Buffer(allocator.gpu, _NBYTES, name).allocate(allocator, "values")
        padded = [*words, *[0] * (_WORDS - len(words))]
        self.buffer.mapped().view("u4")[:] = [word % 2**32 for word in (*padded, at, most, per_unit, 0, 0)]
        self.copies: list[tuple[int, Buffer, int]] = []  # one of COUNT_OFFSETS, and where else the count goes
        pipeline, self._sets = pipelines.get(PipelineKey(_program(), ()), name), DescriptorSets(allocator.gpu, name)
        spans = {"Counter": (counter.raw, 0, 4), "Command": (self.buffer.raw, 0, _NBYTES)}
        descriptors = self._sets.get(pipeline.layout, tuple((spans[each.name],) for each in _program().resources))
        self.call = Call(pipeline, descriptors, [], "vkCmdDispatch", (1, 1, 1))


def record_counting(commands: Commands, counted: Sequence[Prelude]) -> None:
    """Before a pass, outside its rendering. The plan does not know of these dispatches."""
    if not counted:
        return
    commands.barrier(EVERYTHING)
    record_calls(commands, [each.call for each in counted])
    commands.barrier(EVERYTHING)
    copies = [(each.buffer, *copy) for each in counted for copy in each.copies]
    for source, start, target, offset in copies:
        vk.vkCmdCopyBuffer(commands.raw, source.raw, target.raw, 1, [(start, offset, 4)])
    if copies:
        commands.barrier(EVERYTHING)
