"""Ray pipelines, and the binding tables that lead rays to their shaders."""

from collections import Counter
from collections.abc import Callable, Sequence
from functools import partial
from math import prod

import numpy as np

from rendergraph.core.rounding import round_up
from rendergraph.core.stages import Stage
from rendergraph.core.structures import RayGroups
from rendergraph.spirv import Code
from rendergraph.vk.api import Raw, check, struct, vk
from rendergraph.vk.buffers import Buffer
from rendergraph.vk.gpu import Gpu
from rendergraph.vk.memory import Allocator

_GENERAL: tuple[Stage, ...] = ("ray_generation", "miss", "callable")  # their groups come first, and then the hit groups
_UNUSED = 2**32 - 1
_TABLE_USAGE = 0x400
_MOST_OFFSET = 15  # that a ray can add to an object's hit group


def _limits(gpu: Gpu) -> Raw:
    return gpu.adapter.properties_of("RayTracingPipelinePropertiesKHR")


def ray_pipeline_maker(
    gpu: Gpu, codes: Sequence[Code], stages: list[Raw], groups: RayGroups, layout: Raw, cache: Raw, where: str
) -> Callable[[Raw], int]:
    gpu.within(groups.recursion, _limits(gpu).maxRayRecursionDepth, f"{where}: recursion=")

    def places(stage: Stage) -> list[int]:
        return [at for at, code in enumerate(codes) if code.stage == stage]

    rows = [(0, at, _UNUSED, _UNUSED, _UNUSED) for stage in _GENERAL for at in places(stage)]
    kinds = places("closest_hit"), places("any_hit"), places("intersection")
    for group in groups.hit:
        closest, any_, intersection = (_UNUSED if n is None else each[n] for each, n in zip(kinds, group, strict=True))
        rows.append((1 if intersection == _UNUSED else 2, _UNUSED, closest, any_, intersection))
    fields = "type", "generalShader", "closestHitShader", "anyHitShader", "intersectionShader"
    info = struct(
        "RayTracingPipelineCreateInfoKHR",
        stageCount=len(stages),
        pStages=stages,
        groupCount=len(rows),
        pGroups=[struct("RayTracingShaderGroupCreateInfoKHR", **dict(zip(fields, row, strict=True))) for row in rows],
        maxPipelineRayRecursionDepth=groups.recursion,
        layout=layout,
    )
    return partial(gpu.functions.vkCreateRayTracingPipelinesKHR, gpu.raw, vk.NULL, cache, 1, info, vk.NULL)


class BindingTable:
    """The miss and hit records are followed by empty ones, which run nothing, for all that a ray can reach."""

    def __init__(
        self, allocator: Allocator, pipeline: Raw, codes: Sequence[Code], groups: RayGroups, where: str
    ) -> None:
        gpu, counts = allocator.gpu, Counter(code.stage for code in codes)
        limits, used = _limits(gpu), [*(counts[stage] for stage in _GENERAL), len(groups.hit)]
        handles = np.zeros((sum(used), limits.shaderGroupHandleSize), np.uint8)
        fetch = gpu.functions.vkGetRayTracingShaderGroupHandlesKHR
        check(fetch(gpu.raw, pipeline, 0, len(handles), handles.nbytes, vk.ffi.from_buffer(handles)), f"link {where}")

        stride, base = round_up(handles.shape[1], limits.shaderGroupHandleAlignment), limits.shaderGroupBaseAlignment
        sizes = [stride * count for count in (1, used[1] + 1, used[2], max(used[3], 1) + _MOST_OFFSET)]
        nbytes = base + sum(round_up(size, base) for size in sizes)
        self._buffer = Buffer(gpu, nbytes, f"the binding table of {where}", usage=_TABLE_USAGE)
        memory, start = self._buffer.allocate(allocator, "values").mapped(), self._buffer.address
        memory[:], at, regions = 0, round_up(start, base) - start, []
        for records, size in zip(np.split(handles, np.cumsum(used)[:-1]), sizes, strict=True):
            memory[at : at + size].reshape(-1, stride)[: len(records), : handles.shape[1]] = records
            fields = {"deviceAddress": start + at, "stride": stride, "size": size} if size else {}
            regions.append(struct("StridedDeviceAddressRegionKHR", **fields))
            at += round_up(size, base)
        generate, miss, callable_, hit = regions
        self.regions = generate, miss, hit, callable_


def check_launch(gpu: Gpu, threads: Sequence[int], where: str) -> None:
    gpu.within(prod(threads), _limits(gpu).maxRayDispatchInvocationCount, f"{where}: the number of threads")
    for axis, count in enumerate(threads):
        most = gpu.limits.maxComputeWorkGroupCount[axis] * gpu.limits.maxComputeWorkGroupSize[axis]
        gpu.within(count, most, f"{where}: the number of threads along {'xyz'[axis]}")
