"""Fills one image from another of any size, or of several samples, with a draw.

A blit takes four texels at most, so at any ratio but two it leaves some out. It has no minimum or maximum either.
"""

from functools import cache
from typing import get_args

import numpy as np

from rendergraph.core.bundled import ROOT
from rendergraph.core.formats import FORMATS
from rendergraph.core.mips import Reduce
from rendergraph.core.rounding import ceil_div
from rendergraph.core.specs import ImageSpec, Resolve
from rendergraph.core.stages import TOPOLOGIES
from rendergraph.core.state import PipelineState
from rendergraph.core.synchronisation import Layout
from rendergraph.core.views import Box
from rendergraph.spirv import Program, Recipe, Source
from rendergraph.spirv.programs import build
from rendergraph.vk.api import vk
from rendergraph.vk.buffers import Buffer
from rendergraph.vk.commands import Commands, Region
from rendergraph.vk.descriptors import DescriptorSets
from rendergraph.vk.images import Image
from rendergraph.vk.memory import Allocator
from rendergraph.vk.pipelines import PipelineKey, Pipelines
from rendergraph.vk.rendering import Attachment, Call, Targets, record_calls, rendering

_ROW_BYTES = 256  # of a layer's values: the largest alignment that a device may ask for
_MOST_RATIO = 8  # along an axis, in one draw. Long sums lose bits, and lavapipe ends loops after 65,535 turns in all.


@cache
def _program(name: str) -> Program:
    source = Source(ROOT / "shaders" / "builtin" / "resample" / f"{name}.frag", None, "glsl")
    return build([Recipe(fragment=source, fullscreen=True)])[0]


def overwriting_state(depth: bool) -> PipelineState:
    return PipelineState(
        depth_test="always" if depth else None,
        depth_write=depth,
        depth_bias=None,
        stencil=None,
        cull="none",
        front="ccw",
        blend=None,
        color_write="rgba",
        topology="triangles",
        primitive=TOPOLOGIES["triangles"].primitive,
        polygon="fill",
    )


class Resampling:
    """A draw for each layer or slice of `target`. It must outlive the commands that it records."""

    def __init__(
        self, allocator: Allocator, pipelines: Pipelines, source: Region, target: Region, reduce: Reduce = "average"
    ) -> None:
        gpu, format = allocator.gpu, target.image.format
        self._first: tuple[Resampling, Image] | None = None
        if format.scalar == "float" and (between := _between(source, target)):
            image = Image(gpu, between, vk.IMAGE_USAGE_COLOR_ATTACHMENT_BIT | vk.IMAGE_USAGE_SAMPLED_BIT)
            middle = Region(image.allocate(allocator), image.whole)
            self._first, source = (Resampling(allocator, pipelines, source, middle, reduce), image), middle
        (x, y, _), (width, height, _) = target.offset, target.extent
        count, where = target.drawn_part.layers, f"resampling {source.image.name}"
        self._targets = [_one_layer(target, layer) for layer in range(count)]
        spec = source.image.spec
        variant = "_samples" if spec.samples > 1 else "_3d" * spec.volume
        program = _program(("depth" if format.depth else format.scalar) + variant)
        pipeline = pipelines.get(
            PipelineKey(program, (), overwriting_state(format.depth), self._targets[0].formats), where
        )

        self._values = Buffer(gpu, count * _ROW_BYTES, where).allocate(allocator, "values")
        rows = self._values.mapped()[: count * _ROW_BYTES].view(np.int32).reshape(count, -1)
        mode = (
            "first" if reduce == "average" and format.scalar != "float" else reduce
        )  # integers take the nearest texel
        sizes = (
            width,
            height,
            count,
            get_args(Resolve).index((spec.resolve or "first") if spec.samples > 1 else mode),
            *source.extent[:2],
            source.drawn_part.layers,
            spec.samples,
        )
        rows[:, :15] = [(*sizes, *source.offset, 0, -x, -y, layer) for layer in range(count)]  # as the shader's block
        view = source.image.view(source.part, "3d" if source.image.spec.volume else "array", source.image.read_aspect())
        bound = {"texture": (vk.NULL, view, source.layout), "uniform": (self._values.raw, 0, _ROW_BYTES)}
        self._sets = DescriptorSets(gpu, where)
        descriptors = self._sets.get(pipeline.layout, tuple((bound[each.kind],) for each in program.resources))
        area = (x, y, width, height), ((x, y), (width, height)), 0
        self._calls = [
            Call(pipeline, descriptors, [layer * _ROW_BYTES], "vkCmdDraw", (3, 1, 0, 0), area=area)
            for layer in range(count)
        ]

    def record(self, commands: Commands) -> None:
        if self._first:
            first, image = self._first
            commands.change_layout(image, Layout.UNDEFINED, Layout.GENERAL)
            first.record(commands)
            commands.change_layout(image, Layout.GENERAL, Layout.GENERAL)
        for targets, call in zip(self._targets, self._calls, strict=True):
            with rendering(commands, targets, secondary=False):
                record_calls(commands, [call])


def _between(source: Region, target: Region) -> ImageSpec | None:
    """An image to shrink to first, if one draw would not do. Whole texels of it make up each of the target's."""
    before, after = ((*each.extent[:2], each.drawn_part.layers) for each in (source, target))
    width, height, planes = (
        b * min(ceil_div(a, b * _MOST_RATIO), _MOST_RATIO) for a, b in zip(before, after, strict=True)
    )
    if (width, height, planes) == after:
        return None
    name, format = f"{source.image.spec.name}, partly shrunk", FORMATS["rgba32f"]
    if planes != before[2]:
        return ImageSpec(name, format, (width, height, planes), volume=True)
    return ImageSpec(name, format, (width, height, 1), layers=planes)


def _one_layer(target: Region, layer: int) -> Targets:
    format, (x, y, z) = target.image.format, target.offset
    if target.image.spec.volume:
        region = target._replace(box=Box((x, y, z + layer), (*target.extent[:2], 1), is_slice=True))
    else:
        region = target._replace(part=target.part._replace(layer=target.part.layer + layer, layers=1))
    attachment = Attachment(region, None, None, loads=format.stencil or bool(target.box), writes=True, stores=True)
    return Targets([], attachment) if format.depth else Targets([attachment], None)
