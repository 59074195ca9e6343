"""Every limit of a device that a pipeline can exceed. Drivers take these on trust, and may crash past one."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from rendergraph.core.errors import DeviceError
from rendergraph.core.stages import STAGES, Stage
from rendergraph.spirv import Program, ShaderResource
from rendergraph.spirv.footprint import Footprint, Varyings
from rendergraph.vk.gpu import Gpu

# Vulkan states no limit for these, and drivers run out of stack or memory instead.
_PRIVATE_BYTES = {"cpu": 128 << 10, "gpu": 512 << 10}
_INSTRUCTIONS = 5_000_000

_DESCRIPTORS = {  # by the end of their limits' names: the kinds that count, what users call them, and the way out
    "Samplers": (("sampler", "combined"), "samplers", "Share one sampler among the textures."),
    "SampledImages": (
        ("texture", "combined", "sampled texels"),
        "textures",
        "Make them the layers of an array texture.",
    ),
    "StorageImages": (("image", "stored texels"), "storage images", "Make them the layers of one image."),
    "UniformBuffers": (("uniform",), "uniform blocks", "Merge some."),
    "StorageBuffers": (("storage",), "storage buffers", "Merge some."),
}
_FEWER_VARYINGS = "Each vector takes 4, so pack values into fewer vectors, or pass an index into a buffer."


class Demand(NamedTuple):
    what: str
    amount: float
    limit: str  # a field of VkPhysicalDeviceLimits
    fix: str
    axis: int | None = None  # where that is an array


def check_limits(gpu: Gpu, demands: Iterable[Demand], where: str, limits: object = None) -> None:
    """`limits` is the struct of an extension's own, where the demands name those."""
    limits = limits or gpu.limits
    for what, amount, limit, fix, axis in demands:
        bound = getattr(limits, limit) if axis is None else getattr(limits, limit)[axis]
        is_least = limit.startswith("min")
        if amount < bound if is_least else amount > bound:
            raise DeviceError(
                f"{where}: {what} is {amount:,}, and {gpu.adapter.info.name} allows at "
                f"{'least' if is_least else 'most'} {bound:,} ({limit}). {fix}"
            )


def check_size(gpu: Gpu, stage: Stage, used: Footprint, where: str) -> None:
    most = _PRIVATE_BYTES["cpu" if gpu.adapter.info.kind == "cpu" else "gpu"]
    if used.private_bytes > most:
        raise DeviceError(
            f"{where}: the local and global arrays of the {stage} stage take {used.private_bytes:,} bytes, and "
            f"rendergraph allows at most {most:,} on {gpu.adapter.info.name}. Keep the data in a buffer."
        )
    if used.instructions > _INSTRUCTIONS:
        raise DeviceError(
            f"{where}: with its calls inlined, the {stage} stage has {used.instructions:,} instructions, and "
            f"rendergraph allows at most {_INSTRUCTIONS:,}. Turn repeated calls into loops."
        )


def program_demands(program: Program, color_targets: int) -> Iterator[Demand]:
    for stage in dict.fromkeys(code.stage for code in program.stages):
        resources = [each for each in program.resources if stage in each.stages]
        yield from _descriptors(resources, f"in the {stage} stage", "maxPerStageDescriptor")
        total = sum(each.count for each in resources if each.kind != "sampler") + color_targets * (stage == "fragment")
        what = f"the number of textures, buffers and targets in the {stage} stage"
        yield Demand(what, total, "maxPerStageResources", "Merge some, or split the pass.")
        if stage == "fragment":
            stored = sum(each.count for each in resources if each.kind in ("image", "storage")) + len(program.outputs)
            what = "the number of the fragment stage's outputs, storage buffers and storage images"
            yield Demand(what, stored, "maxFragmentCombinedOutputResources", "Merge some, or split the pass.")
    yield from _descriptors(program.resources, "in all stages", "maxDescriptorSet")
    x, y, z = program.group_size
    smaller = "Use smaller groups: threads= covers the same work with more of them."
    yield Demand("the number of threads in a group", x * y * z, "maxComputeWorkGroupInvocations", smaller)
    for axis, side in enumerate(program.group_size):
        yield Demand(f"the group's size along {'xyz'[axis]}", side, "maxComputeWorkGroupSize", smaller, axis)
    what = "the shared memory in bytes"
    yield Demand(what, program.shared_bytes, "maxComputeSharedMemorySize", "Use smaller tiles, or a buffer.")


def _descriptors(resources: Sequence[ShaderResource], place: str, prefix: str) -> Iterator[Demand]:
    for suffix, (kinds, name, fix) in _DESCRIPTORS.items():
        count = sum(each.count for each in resources if each.descriptor in kinds)
        yield Demand(f"the number of {name} {place}", count, prefix + suffix, fix)


def stage_demands(stage: Stage, used: Footprint) -> Iterator[Demand]:
    info, its = STAGES[stage], f"the {stage} stage's"
    for side, varyings, limit in (
        ("input", used.inputs, info.input_limit),
        ("output", used.outputs, info.output_limit),
    ):
        if limit:
            yield Demand(f"the number of {its} {side} components", _room(varyings), limit, _FEWER_VARYINGS)
    yield from _own_demands(stage, used)
    for name, count, limit in (
        ("clip", used.clip_distances, "maxClipDistances"),
        ("cull", used.cull_distances, "maxCullDistances"),
        ("clip and cull", used.clip_distances + used.cull_distances, "maxCombinedClipAndCullDistances"),
    ):
        yield Demand(f"the number of {its} {name} distances", count, limit, "Pass the rest on, and discard by them.")
    for name, offsets in (("Texel", used.texel_offsets), ("TexelGather", used.gather_offsets)):
        for prefix, pick in (("min", min), ("max", max)) if offsets else ():
            yield Demand(
                f"a texel offset in the {stage} stage", pick(offsets), f"{prefix}{name}Offset", "Add it to the uv."
            )


def _room(varyings: Varyings) -> int:
    return 4 * varyings.locations + varyings.built_in


def _own_demands(stage: Stage, used: Footprint) -> Iterator[Demand]:
    """The limits that only one stage has."""
    vertices, its = used.output_vertices, f"the {stage} stage's"
    total = vertices * (used.outputs.components + used.outputs.built_in) + used.patch_outputs.components
    in_all = f"the number of components in all of {its} outputs", total
    smaller = "Make fewer vertices, or smaller ones."
    match stage:
        case "vertex":
            what, fix = "the number of locations up to the last vertex input", "Number them from 0, or use a buffer."
            yield Demand(what, used.inputs.locations, "maxVertexInputAttributes", fix)
        case "tess_control":
            yield Demand("the number of control points", vertices, "maxTessellationPatchSize", "Use smaller patches.")
            what, limit = (
                "the number of components of the patch constants",
                "maxTessellationControlPerPatchOutputComponents",
            )
            yield Demand(what, _room(used.patch_outputs), limit, _FEWER_VARYINGS)
            yield Demand(*in_all, "maxTessellationControlTotalOutputComponents", smaller)
        case "geometry":
            fix = "Share them among several invocations."
            yield Demand(f"the number of {its} output vertices", vertices, "maxGeometryOutputVertices", fix)
            yield Demand(*in_all, "maxGeometryTotalOutputComponents", smaller)
            what, fix = f"the number of {its} invocations", "Draw more instances instead."
            yield Demand(what, used.invocations, "maxGeometryShaderInvocations", fix)
        case "fragment":
            what, fix = "the number of locations up to the last colour output", "Number them from 0, or split the pass."
            yield Demand(what, used.outputs.locations, "maxFragmentOutputAttachments", fix)
            yield Demand("the length of the sample mask", used.sample_mask_words, "maxSampleMaskWords", "Shorten it.")
