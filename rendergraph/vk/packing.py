"""Copies an "rgba8" image to a buffer with a dispatch. Within NVIDIA's own memory, a copy command takes far longer."""

from functools import cache

from rendergraph.core.bundled import ROOT
from rendergraph.core.rounding import ceil_div
from rendergraph.core.synchronisation import Layout
from rendergraph.spirv import Program, Recipe, Source
from rendergraph.spirv.programs import build
from rendergraph.vk.api import vk
from rendergraph.vk.buffers import Buffer
from rendergraph.vk.commands import EVERYTHING, Commands, Region
from rendergraph.vk.descriptors import DescriptorSets
from rendergraph.vk.pipelines import PipelineKey, Pipelines
from rendergraph.vk.rendering import Call, record_calls


@cache
def _program() -> Program:
    return build([Recipe(compute=Source(ROOT / "shaders" / "builtin" / "pack.comp", None, "glsl"))])[0]


def can_pack(source: Region, target: Buffer) -> bool:
    image = source.image
    is_whole = not (source.box or image.spec.volume)
    is_storage = source.layout is Layout.GENERAL and bool(image.usage & vk.IMAGE_USAGE_STORAGE_BIT)
    return (
        is_storage
        and is_whole
        and image.format.name == "rgba8"
        and target.nbytes <= image.gpu.limits.maxStorageBufferRange
    )


def pack(commands: Commands, pipelines: Pipelines, source: Region, target: Buffer) -> object:
    """Returns what must outlive the commands."""
    program, (width, height, _) = _program(), source.extent
    pipeline, sets = pipelines.get(PipelineKey(program, ()), "a tensor"), DescriptorSets(commands.gpu, "a tensor")
    bound = {
        "image": (vk.NULL, source.image.view(source.part._replace(mips=1), "array"), Layout.GENERAL),
        "storage": (target.raw, 0, target.nbytes),
    }
    descriptors = sets.get(pipeline.layout, tuple((bound[resource.kind],) for resource in program.resources))
    groups = ceil_div(width, program.group_size[0]), ceil_div(height, program.group_size[1]), source.part.layers
    commands.barrier(EVERYTHING)  # the plan's own barriers, before and after, expect a copy command
    record_calls(commands, [Call(pipeline, descriptors, [], "vkCmdDispatch", groups)])
    commands.barrier(EVERYTHING)
    return pipeline, sets
