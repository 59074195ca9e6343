"""The commands that put the output into an image of a swapchain, with the 8-bit values that reading it gives."""

from dataclasses import replace
from functools import cache
from operator import gt

import numpy as np

from rendergraph.core.bundled import ROOT
from rendergraph.core.checks import Size
from rendergraph.core.formats import FORMATS
from rendergraph.core.mips import blit_averages
from rendergraph.core.specs import ImageSpec, Part
from rendergraph.core.synchronisation import Layout, MemoryAccess, PipelineStage
from rendergraph.spirv import Program, Recipe, Source
from rendergraph.spirv.programs import build
from rendergraph.vk.api import Raw, vk
from rendergraph.vk.buffers import Buffer
from rendergraph.vk.commands import EVERYTHING, Commands, Region, transition
from rendergraph.vk.descriptors import DescriptorSets
from rendergraph.vk.gpu import Gpu, Handle
from rendergraph.vk.images import COLOR, DeviceFormat, Image
from rendergraph.vk.memory import Allocator
from rendergraph.vk.pipelines import PipelineKey, Pipelines
from rendergraph.vk.rendering import Attachment, Call, Targets, record_calls, rendering
from rendergraph.vk.resampling import Resampling, overwriting_state
from rendergraph.vk.surface_settings import SurfaceSettings

_WHOLE = Part(0, 1, 0, 1)


class WindowImage(Image):
    """One of a swapchain's, which owns it and its memory."""

    def __init__(self, gpu: Gpu, raw: Raw, settings: SurfaceSettings) -> None:
        self.gpu, self.raw, self.name, self.aspects = gpu, raw, "the window's image", COLOR
        self.spec = _spec(settings.extent, settings.is_srgb)
        self.format, self.stored = self.spec.format, DeviceFormat(settings.format, 0, False)
        self._swizzle, self._views = "rgba", {}

    def release(self) -> None:
        for view in self._views.values():
            view.release()


def _spec(size: Size, srgb: bool) -> ImageSpec:
    return ImageSpec("window", FORMATS["rgba8_srgb" if srgb else "rgba8"], (*size, 1))


def eight_bit_image(allocator: Allocator, size: Size, srgb: bool, usage: int) -> Image:
    usage |= vk.IMAGE_USAGE_TRANSFER_DST_BIT
    return Image(allocator.gpu, _spec(size, srgb), usage, name="the window's picture").allocate(allocator)


def _shrunk(
    commands: Commands, allocator: Allocator, pipelines: Pipelines, source: Region, size: Size
) -> tuple[Region, object]:
    """What to blit in place of an output so large that a blit would leave texels out, and what the commands need.

    Another image that is shown has the window's size, but for a moment in a resize, and cannot be sampled.
    """
    spec, extent = source.image.spec, (*size, 1)
    if not (spec.retained and any(map(gt, source.extent, extent))) or blit_averages(spec.format, source.extent, extent):
        return source, source
    usage = vk.IMAGE_USAGE_COLOR_ATTACHMENT_BIT | vk.IMAGE_USAGE_TRANSFER_SRC_BIT
    small = replace(_spec(size, spec.format.srgb), space="opengl" if spec.bottom_up else "default")
    image = Image(allocator.gpu, small, usage, name="the output, shrunk").allocate(allocator)
    target = Region(image, _WHOLE)
    resampling = Resampling(allocator, pipelines, source, target)
    commands.barrier(EVERYTHING)  # the plan makes the output ready for transfers alone
    commands.change_layout(image, Layout.UNDEFINED, Layout.GENERAL)
    resampling.record(commands)
    commands.barrier(EVERYTHING)
    return target, (source, image, resampling)


def blit_upright(
    commands: Commands, allocator: Allocator, pipelines: Pipelines, source: Region, target: Image, then: int
) -> object:
    """Leaves `target` in the layout `then`, and returns what the commands need.

    It follows all earlier transfers, and so the wait for a window's image.
    """
    source, needs = _shrunk(commands, allocator, pipelines, source, target.spec.size)
    layout, writing = Layout.TRANSFER_TARGET, (PipelineStage.TRANSFER, MemoryAccess.TRANSFER_WRITE)
    commands.barrier(images=[transition(target.raw, COLOR, _WHOLE, 0, layout, (PipelineStage.TRANSFER, 0, *writing))])
    commands.blit(source, target.raw, layout, (COLOR, 0, 0, 1), target.spec.extent, flip=source.image.spec.bottom_up)
    reading = PipelineStage.ALL_COMMANDS, 0 if then == vk.IMAGE_LAYOUT_PRESENT_SRC_KHR else MemoryAccess.ANY_READ
    commands.barrier(images=[transition(target.raw, COLOR, _WHOLE, layout, then, (*writing, *reading))])
    return needs


def record_blit(allocator: Allocator, pipelines: Pipelines, source: Region, target: WindowImage) -> Handle:
    commands = Commands(target.gpu, "present", shared=True)
    needs = blit_upright(commands, allocator, pipelines, source, target, vk.IMAGE_LAYOUT_PRESENT_SRC_KHR)
    return commands.end(needs)


@cache
def _program() -> Program:
    return build(
        [Recipe(fragment=Source(ROOT / "shaders" / "builtin" / "present.frag", None, "glsl"), fullscreen=True)]
    )[0]


class WindowDraw:
    """For a surface that takes no blit, or that needs the picture turned, made opaque or encoded another way."""

    def __init__(self, allocator: Allocator, pipelines: Pipelines, settings: SurfaceSettings, srgb: bool) -> None:
        self._allocator, self._pipelines = allocator, pipelines
        gpu, (turns, mirrors) = allocator.gpu, settings.turn
        upright = settings.extent[::-1] if turns % 2 else settings.extent
        self._picture = eight_bit_image(allocator, upright, srgb, vk.IMAGE_USAGE_SAMPLED_BIT)
        values = np.array([*settings.extent, turns, mirrors, srgb, settings.is_srgb, 0, 0], np.int32).view(np.uint8)
        self._values = Buffer(gpu, values.nbytes, "present").allocate(allocator, "values")
        self._values.mapped()[: values.nbytes] = values

    def record(self, source: Region, target: WindowImage) -> Handle:
        gpu, picture, program, size = target.gpu, self._picture, _program(), target.spec.size
        region = Region(target, _WHOLE, Layout.GENERAL)
        targets = Targets([Attachment(region, None, None, loads=False, writes=True, stores=True)], None)
        pipeline = self._pipelines.get(PipelineKey(program, (), overwriting_state(False), targets.formats), "present")
        bound = {
            "texture": (vk.NULL, picture.view(_WHOLE), Layout.GENERAL),
            "uniform": (self._values.raw, 0, self._values.nbytes),
        }
        sets = DescriptorSets(gpu, "present")
        descriptors = sets.get(pipeline.layout, tuple((bound[each.kind],) for each in program.resources))
        call = Call(pipeline, descriptors, [0], "vkCmdDraw", (3, 1, 0, 0), area=((0, 0, *size), ((0, 0), size), 0))
        commands = Commands(gpu, "present", shared=True)
        commands.barrier((PipelineStage.ALL_COMMANDS, 0, PipelineStage.TRANSFER, 0))  # the last frame's draw read it
        needs = blit_upright(commands, self._allocator, self._pipelines, source, picture, Layout.GENERAL)
        commands.change_layout(target, Layout.UNDEFINED, Layout.GENERAL)
        with rendering(commands, targets, secondary=False):
            record_calls(commands, [call])
        scopes = PipelineStage.ALL_COMMANDS, MemoryAccess.ANY_WRITE, PipelineStage.ALL_COMMANDS, 0
        shown = transition(target.raw, COLOR, _WHOLE, Layout.GENERAL, vk.IMAGE_LAYOUT_PRESENT_SRC_KHR, scopes)
        commands.barrier(images=[shown])
        return commands.end((needs, self, pipeline, sets))
