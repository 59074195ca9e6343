"""Descriptor set layouts from a program's resources, and sets with given contents."""

from collections import Counter
from typing import Any

from rendergraph.core.stages import STAGES
from rendergraph.spirv import Program
from rendergraph.spirv.split_dispatch import PART_BYTES
from rendergraph.vk import lavapipe
from rendergraph.vk.api import Raw, check, struct, vk
from rendergraph.vk.gpu import Gpu, Handle
from rendergraph.vk.tables import table_layout

# For each binding: one (buffer, offset, range) or (buffer view,), or a (sampler, view, layout) for each element.
Contents = tuple[tuple[tuple[Any, ...], ...], ...]

_TYPES = {
    "sampler": 0,
    "combined": 1,
    "texture": 2,
    "image": 3,
    "sampled texels": 4,
    "stored texels": 5,
    "uniform": 6,
    "storage": 7,
    "structure": 1000150000,
}
_DYNAMIC_UNIFORM = 8


class ProgramLayout:
    """Uniform blocks take dynamic offsets, so that draws which differ only in values share one set."""

    def __init__(self, gpu: Gpu, program: Program) -> None:
        uniforms = [each.binding for each in program.resources if each.kind == "uniform" and not each.element]
        self.dynamic = frozenset(uniforms[: gpu.limits.maxDescriptorSetUniformBuffersDynamic])
        self.types = [
            _DYNAMIC_UNIFORM if r.binding in self.dynamic else _TYPES[r.descriptor] for r in program.resources
        ]
        tables = [each for each in program.resources if each.capacity]
        for table in tables:  # which has a set of its own, and only its length here
            self.types[table.binding] = _TYPES["uniform"]
        self.elements = [resource.element.at if resource.element else 0 for resource in program.resources]
        self.counts: Counter[int] = Counter()
        bindings = []
        for resource, kind in zip(program.resources, self.types, strict=True):
            if not self.elements[resource.binding]:
                count = resource.element.length if resource.element else resource.count
                bindings.append((resource.binding, kind, count, sum(STAGES[s].bit for s in resource.stages)))
            self.counts[kind] += resource.count
        self.sets = gpu.create("DescriptorSetLayout", program.label, bindingCount=len(bindings), pBindings=bindings)
        # Only the parts of a split dispatch have push constants: a shader's own have become uniforms.
        pushed = [(STAGES["compute"].bit, 0, PART_BYTES) for code in program.stages if code.stage == "compute"]
        ranges = {"pushConstantRangeCount": len(pushed), "pPushConstantRanges": pushed}
        self._tables = [table_layout(gpu, table) for table in tables]
        sets = [each.raw for each in (self.sets, *self._tables)]
        self._handle = gpu.create("PipelineLayout", program.label, setLayoutCount=len(sets), pSetLayouts=sets, **ranges)
        self.raw = self._handle.raw


class DescriptorSets:
    """The sets of one recording. They are never changed, and go when it goes."""

    def __init__(self, gpu: Gpu, name: str) -> None:
        self._gpu, self._name = gpu, name
        self._sets: dict[tuple[ProgramLayout, Contents], Raw] = {}
        self._pools: dict[ProgramLayout, list[Handle]] = {}
        self._spare: dict[ProgramLayout, list[Raw]] = {}

    def get(self, layout: ProgramLayout, contents: Contents) -> list[Raw]:
        """The set, or none for a program that has no resources."""
        if contents and (layout, contents) not in self._sets:
            made = (self._spare.get(layout) or self._grow(layout)).pop()
            self._write(made, layout, contents)
            self._sets[layout, contents] = made
        return [self._sets[layout, contents]] if contents else []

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
        pointed = [_pointed_to(kind, elements) for kind, elements in zip(layout.types, contents, strict=True)]
        tag, places = vk.STRUCTURE_TYPE_WRITE_DESCRIPTOR_SET, zip(layout.elements, layout.types, pointed, strict=True)
        writes = [
            (tag, chain, target, binding - element, element, len(contents[binding]), kind, *arrays)
            for binding, (element, kind, (chain, *arrays)) in enumerate(places)
        ]
        vk.vkUpdateDescriptorSets(self._gpu.raw, len(writes), writes, 0, vk.NULL)


def _pointed_to(kind: int, elements: tuple[tuple[Any, ...], ...]) -> tuple[Raw, Raw, Raw, Raw]:
    """A write's pNext, images, buffers and texel views."""
    new, none = vk.ffi.new, vk.NULL
    if kind == _TYPES["structure"]:
        fields = {"accelerationStructureCount": len(elements), "pAccelerationStructures": [raw for (raw,) in elements]}
        return struct("WriteDescriptorSetAccelerationStructureKHR", **fields), none, none, none
    if kind >= _TYPES["uniform"]:
        return none, none, new("VkDescriptorBufferInfo[]", elements), none
    if kind >= _TYPES["sampled texels"]:
        return none, none, none, new("VkBufferView[]", [view for (view,) in elements])
    return none, new("VkDescriptorImageInfo[]", elements), none, none
