"""Descriptor sets that hold one long array of textures, and can be written after commands have bound them."""

from collections.abc import Mapping
from typing import Any

from rendergraph.spirv import Program, ShaderResource
from rendergraph.vk.api import check, struct, vk
from rendergraph.vk.features import FEATURES
from rendergraph.vk.gpu import Gpu, Handle

_TYPES = {"combined": 1, "texture": 2}


def check_tables(gpu: Gpu, program: Program, color_targets: int, where: str) -> None:
    """Such sets have limits of their own, towards which a pipeline's ordinary descriptors count too."""
    tables = [each for each in program.resources if each.capacity]
    if not tables:
        return
    for feature in FEATURES["texture_tables"]:
        gpu.require(feature, f'{where}: the TextureTable "{tables[0].name}"')
    limits = gpu.adapter.properties_of("DescriptorIndexingProperties")

    def total(*kinds: str) -> int:
        return sum(each.capacity or each.count for each in program.resources if not kinds or each.kind in kinds)

    room = f"{where}: with each TextureTable rounded up to a power of two, the number of"
    gpu.within(len(tables), gpu.limits.maxBoundDescriptorSets - 1, f"{where}: the number of TextureTables")
    certain = gpu.adapter.properties_of("Maintenance3Properties").maxPerSetDescriptors
    for table in tables:
        if table.capacity > certain and not _is_supported(gpu, table):
            gpu.within(table.capacity, certain, f"{room} entries in one")
    for name, kind, what in (("SampledImages", "texture", "textures"), ("Samplers", "sampler", "samplers")):
        most = min(
            getattr(limits, f"max{scope}UpdateAfterBind{name}") for scope in ("PerStageDescriptor", "DescriptorSet")
        )
        gpu.within(total(kind, "combined"), most, f"{room} {what}")
    gpu.within(total() + len(tables) + color_targets, limits.maxPerStageUpdateAfterBindResources, f"{room} resources")


def table_layout(gpu: Gpu, resource: ShaderResource) -> Handle:
    return gpu.create("DescriptorSetLayout", f'table "{resource.name}"', **_layout_fields(resource))


def _is_supported(gpu: Gpu, table: ShaderResource) -> bool:
    """Past maxPerSetDescriptors, a driver must be asked about each layout."""
    info, answer = (
        struct("DescriptorSetLayoutCreateInfo", **_layout_fields(table)),
        struct("DescriptorSetLayoutSupport"),
    )
    vk.vkGetDescriptorSetLayoutSupport(gpu.raw, info, answer)
    return bool(answer.supported)


def _layout_fields(table: ShaderResource) -> dict[str, Any]:
    """It is open to all stages, so that one set fits every pipeline that reads the table."""
    flags = vk.DESCRIPTOR_BINDING_UPDATE_AFTER_BIND_BIT | vk.DESCRIPTOR_BINDING_PARTIALLY_BOUND_BIT
    return {
        "pNext": struct("DescriptorSetLayoutBindingFlagsCreateInfo", bindingCount=1, pBindingFlags=[flags]),
        "flags": vk.DESCRIPTOR_SET_LAYOUT_CREATE_UPDATE_AFTER_BIND_POOL_BIT,
        "bindingCount": 1,
        "pBindings": [(0, _TYPES[table.kind], table.capacity, vk.SHADER_STAGE_ALL)],
    }


class TableSets:
    """One set for each frame in flight."""

    def __init__(self, gpu: Gpu, resource: ShaderResource, count: int) -> None:
        self._gpu, name, kind = gpu, f'table "{resource.name}"', _TYPES[resource.kind]
        self._layout = table_layout(gpu, resource)
        self._pool = gpu.create(
            "DescriptorPool",
            name,
            flags=vk.DESCRIPTOR_POOL_CREATE_UPDATE_AFTER_BIND_BIT,
            maxSets=count,
            poolSizeCount=1,
            pPoolSizes=[(kind, resource.capacity * count)],
        )
        self.raw, layouts = vk.ffi.new("VkDescriptorSet[]", count), [self._layout.raw] * count
        info = struct(
            "DescriptorSetAllocateInfo", descriptorPool=self._pool.raw, descriptorSetCount=count, pSetLayouts=layouts
        )
        check(vk.vkAllocateDescriptorSets(gpu.raw, info, self.raw), f"allocate descriptors for {name}")
        for each in self.raw:
            gpu.name("DescriptorSet", each, name)
        self._write = struct("WriteDescriptorSet", descriptorCount=1, descriptorType=kind, pImageInfo=[{}])

    def write(self, slot: int, elements: Mapping[int, tuple[Any, ...]]) -> None:
        """A (sampler, view, layout) for some indices. No frame that is in flight may be using this slot."""
        write = self._write
        write.dstSet = self.raw[slot]
        for write.dstArrayElement, write.pImageInfo[0] in elements.items():
            vk.vkUpdateDescriptorSets(self._gpu.raw, 1, write, 0, vk.NULL)
