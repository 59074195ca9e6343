"""Descriptor set layouts from a program's resources, and sets with given contents."""

from collections import Counter
from typing import Any

from rendergraph.core.stages import STAGES
from rendergraph.spirv import Program
from rendergraph.vk import lavapipe
from rendergraph.vk.api import Raw, check, struct, vk
from rendergraph.vk.gpu import Gpu, Handle
from rendergraph.vk.requirements import check_features

# For each binding: one (buffer, offset, range), or a (sampler, view, layout) for each element.
Contents = tuple[tuple[tuple[Any, ...], ...], ...]

_TYPES = {"sampler": 0, "combined": 1, "texture": 2, "image": 3, "uniform": 6, "storage": 7}
_DYNAMIC_UNIFORM = 8
_LIMITS = {
    "Samplers": ("sampler", "combined"),
    "SampledImages": ("texture", "combined"),
    "StorageImages": ("image",),
    "UniformBuffers": ("uniform",),
    "StorageBuffers": ("storage",),
}


class ProgramLayout:
    """Uniform blocks take dynamic offsets, so that draws which differ only in values share one set."""

    def __init__(self, gpu: Gpu, program: Program, where: str) -> None:
        _check_program(gpu, program, f"{where}: {program.label}")
        uniforms = [each.binding for each in program.resources if each.kind == "uniform"]
        self.dynamic = frozenset(uniforms[: gpu.limits.maxDescriptorSetUniformBuffersDynamic])
        self.types = [_DYNAMIC_UNIFORM if r.binding in self.dynamic else _TYPES[r.kind] for r in program.resources]
        self.counts: Counter[int] = Counter()
        bindings = []
        for resource, kind in zip(program.resources, self.types, strict=True):
            bindings.append((resource.binding, kind, resource.count, sum(STAGES[s].bit for s in resource.stages)))
            self.counts[kind] += resource.count
        self.sets = gpu.create("DescriptorSetLayout", program.label, bindingCount=len(bindings), pBindings=bindings)
        self._handle = gpu.create("PipelineLayout", program.label, setLayoutCount=1, pSetLayouts=[self.sets.raw])
        self.raw = self._handle.raw


def _check_program(gpu: Gpu, program: Program, where: str) -> None:
    check_features(gpu, program, where)
    for stage in (code.stage for code in program.stages):
        resources = [each for each in program.resources if stage in each.stages]
        for name, kinds in _LIMITS.items():
            count = sum(each.count for each in resources if each.kind in kinds)
            gpu.within(count, getattr(gpu.limits, "maxPerStageDescriptor" + name), f"{where}: the number of {name}")
    x, y, z = program.group_size
    gpu.within(x * y * z, gpu.limits.maxComputeWorkGroupInvocations, f"{where}: the number of threads in a group")
    for side, limit in zip(program.group_size, gpu.limits.maxComputeWorkGroupSize, strict=True):
        gpu.within(side, limit, f"{where}: a side of the group")
    gpu.within(program.shared_bytes, gpu.limits.maxComputeSharedMemorySize, f"{where}: the shared memory in bytes")
    gpu.within(len(program.inputs), gpu.limits.maxVertexInputBindings, f"{where}: the number of vertex inputs")


class DescriptorSets:
    """The sets of one recording. They are never changed, and go when it goes."""

    def __init__(self, gpu: Gpu, name: str) -> None:
        self._gpu, self._name = gpu, name
        self._sets: dict[tuple[ProgramLayout, Contents], Raw] = {}
        self._pools: dict[ProgramLayout, list[Handle]] = {}
        self._spare: dict[ProgramLayout, list[Raw]] = {}

    def get(self, layout: ProgramLayout, contents: Contents) -> Raw:
        if contents and (layout, contents) not in self._sets:
            made = (self._spare.get(layout) or self._grow(layout)).pop()
            self._write(made, layout, contents)
            self._sets[layout, contents] = made
        return self._sets.get((layout, contents))

    def _grow(self, layout: ProgramLayout) -> list[Raw]:
        pools = self._pools.setdefault(layout, [])
        count = 4 ** min(len(pools), 5)
        lavapipe.check_descriptor_sets(self._gpu, count, self._name)
        sizes = [(kind, each * count) for kind, each in layout.counts.items()]
        pool = self._gpu.create("DescriptorPool", self._name, maxSets=count, poolSizeCount=len(sizes), pPoolSizes=sizes)
        sets, layouts = vk.ffi.new("VkDescriptorSet[]", count), [layout.sets.raw] * count
        info = struct(
            "DescriptorSetAllocateInfo", descriptorPool=pool.raw, descriptorSetCount=count, pSetLayouts=layouts
        )
        check(vk.vkAllocateDescriptorSets(self._gpu.raw, info, sets), f"allocate descriptors for {self._name}")
        pools.append(pool)
        self._spare[layout] = list(sets)
        return self._spare[layout]

    def _write(self, target: Raw, layout: ProgramLayout, contents: Contents) -> None:
        self._gpu.name("DescriptorSet", target, self._name)
        writes = [
            struct(
                "WriteDescriptorSet",
                dstSet=target,
                dstBinding=binding,
                descriptorCount=len(elements),
                descriptorType=kind,
                **{"pBufferInfo" if kind >= _TYPES["uniform"] else "pImageInfo": list(elements)},
            )
            for binding, (kind, elements) in enumerate(zip(layout.types, contents, strict=True))
        ]
        vk.vkUpdateDescriptorSets(self._gpu.raw, len(writes), [write[0] for write in writes], 0, vk.NULL)
