"""Copies of a buffer in a form that the device can draw from, which a dispatch makes just before the pass."""

from functools import cache

from rendergraph.core.bundled import ROOT
from rendergraph.core.rounding import ceil_div, round_up
from rendergraph.spirv import Program, Recipe, Source
from rendergraph.spirv.programs import build
from rendergraph.vk.buffers import Buffer
from rendergraph.vk.descriptors import DescriptorSets
from rendergraph.vk.memory import Allocator
from rendergraph.vk.pipelines import PipelineKey, Pipelines
from rendergraph.vk.rendering import Call

_LAYOUT_BYTES = 32
_MOST_GROUPS = 65535  # that every device runs


@cache
def _program(name: str) -> Program:
    return build([Recipe(compute=Source(ROOT / "shaders" / "builtin" / f"{name}.comp", None, "glsl"))])[0]


class Rewrite:
    """`layout` is the shader's block of that name. It starts with the number of words to fill `buffer` with."""

    copies = ()

    def __init__(
        self, allocator: Allocator, pipelines: Pipelines, shader: str, layout: list[int], where: str, **read: Buffer
    ) -> None:
        gpu, program, name = allocator.gpu, _program(shader), f"a copy of {read['Source'].name}"
        self.buffer = Buffer(gpu, 4 * layout[0], name).allocate(allocator, "device")
        self._layout = Buffer(gpu, _LAYOUT_BYTES, name).allocate(allocator, "values")
        self._layout.mapped().view("u4")[: len(layout)] = layout
        spans = {}
        for block, buffer in {"Layout": self._layout, "Target": self.buffer, **read}.items():
            gpu.within(buffer.nbytes, gpu.limits.maxStorageBufferRange, f"{where}: the size in bytes of {buffer.name}")
            spans[block] = buffer.raw, 0, round_up(max(buffer.nbytes, 1), 4)
        pipeline, self._sets = pipelines.get(PipelineKey(program, ()), where), DescriptorSets(gpu, name)
        descriptors = self._sets.get(pipeline.layout, tuple((spans[each.name],) for each in program.resources))
        groups = min(ceil_div(layout[0], program.group_size[0]), _MOST_GROUPS)
        self.call = Call(pipeline, descriptors, [0], "vkCmdDispatch", (groups, 1, 1))
