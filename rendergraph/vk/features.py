"""What a device can do beyond Vulkan 1.3's minimum: which of it to switch on, and what users call it.

Everything is a requirement as registry.py or portability.py spells it, which supply each one's struct and extension.
"""

import re
from collections.abc import Iterable, Set

from rendergraph.core.records import record
from rendergraph.core.stages import STAGES
from rendergraph.vk.api import Raw, struct, vk
from rendergraph.vk.portability import SUBSET, subset_of
from rendergraph.vk.registry import CAPABILITIES, DEPENDENCIES, FIELDS, SPIRV_EXTENSIONS

REQUIRED = ("dynamicRendering", "synchronization2", "timelineSemaphore", "scalarBlockLayout", "robustBufferAccess")

# `Device.features` has each name whose requirements are all met.
FEATURES: dict[str, tuple[str, ...]] = {
    **{stage.feature[0]: stage.feature[1:] for stage in STAGES.values() if stage.feature},
    "anisotropy": ("samplerAnisotropy",),
    "astc": ("textureCompressionASTC_LDR",),
    "astc_hdr": ("textureCompressionASTC_HDR",),
    "bc": ("textureCompressionBC",),
    "border_colors": ("customBorderColors", "customBorderColorWithoutFormat"),
    "depth_clamp": ("depthClamp",),
    "buffer_references": ("bufferDeviceAddress",),
    "draw_many": ("multiDrawIndirect", "drawIndirectFirstInstance"),
    "dual_source": ("dualSrcBlend",),
    "etc2": ("textureCompressionETC2",),
    "float_atomics": ("shaderBufferFloat32AtomicAdd", "shaderSharedFloat32AtomicAdd", "shaderImageFloat32AtomicAdd"),
    "float16": ("shaderFloat16",),
    "float64": ("shaderFloat64",),
    "lod_bias": ("samplerMipLodBias",),
    "int64": ("shaderInt64",),
    "last_provoking_vertex": ("provokingVertexLast",),
    "texture_tables": (
        *("descriptorBindingSampledImageUpdateAfterBind", "descriptorBindingPartiallyBound"),
        "shaderSampledImageArrayNonUniformIndexing",
    ),
    "ray_queries": ("rayQuery", "accelerationStructure", "bufferDeviceAddress"),
    "statistics": ("pipelineStatisticsQuery", "occlusionQueryPrecise"),
    "volume_targets": ("imageView2DOn3DImage",),
    "wide_lines": ("wideLines",),
    "wireframe": ("fillModeNonSolid",),
}

# Switched on where the device has them, with no name of their own.
_UNNAMED = (
    *("depthBiasClamp", "fullDrawIndexUint32", "independentBlend", "largePoints", "maintenance4", "robustImageAccess"),
    *("drawIndirectCount", "multiviewMeshShader"),
    *("fragmentStoresAndAtomics", "vertexPipelineStoresAndAtomics", "uniformBufferStandardLayout"),
    *("rayTracingPipelineTraceRaysIndirect", "rayTraversalPrimitiveCulling", "rayTracingMaintenance1"),
    *("multiview", "multiviewGeometryShader", "multiviewTessellationShader"),
    # Shaders need these, though no SPIR-V capability stands for them.
    *("shaderSubgroupExtendedTypes", "shaderTerminateInvocation", "shaderZeroInitializeWorkgroupMemory"),
    *("shaderSubgroupClock", "shaderDeviceClock", "shaderSubgroupUniformControlFlow"),
    *("shaderBufferFloat32Atomics", "shaderSharedFloat32Atomics", "shaderImageFloat32Atomics"),
)

# Most capabilities need only to be switched on. These need work from the engine too, so they wait for a row above.
_NEEDS_THE_ENGINE = re.compile(
    "_ray_|micromap|mesh_shader|shading_rate|density_map|transform_feedback|[dD]evice_?[aA]ddress|conservative"
    "|cooperative|per_view|viewport_array2|passthrough|enqueue|tile_image|HUAWEI|QCOM|GOOGLE"
)
_CORE_STRUCTS = [f"PhysicalDevice{version}Features" for version in ("Vulkan11", "Vulkan12", "Vulkan13")]


def _extensions_for(requirement: str) -> set[str]:
    extension = FIELDS[requirement][1] if requirement in FIELDS else requirement
    is_extension = extension.startswith("VK_") and not extension.isupper()
    return {extension, *DEPENDENCIES.get(extension, ())} if is_extension else set()


def _wanted() -> frozenset[str]:
    for_shaders = {way for _, ways in CAPABILITIES.values() for way in ways or ()}.union(*SPIRV_EXTENSIONS.values())
    free = {way for way in for_shaders if not _NEEDS_THE_ENGINE.search(" ".join([way, *_extensions_for(way)]))}
    rows = {need for needs in FEATURES.values() for need in needs}
    return frozenset({*REQUIRED, *_UNNAMED, *free, *rows}.union(*map(_extensions_for, rows)))


WANTED = _wanted()


@record
class Offer:
    """The part of `WANTED` that a device has."""

    met: frozenset[str]
    extensions: frozenset[str]
    chain: Raw  # for VkDeviceCreateInfo, with exactly the features of `met` switched on


def query(adapter: Raw, offered: Set[str]) -> Offer:
    """`offered` are the device's extensions."""
    possible = {each for each in WANTED if _extensions_for(each) <= offered}
    extensions = frozenset().union(*map(_extensions_for, possible))
    additions = sorted({FIELDS[each][0] for each in possible if each in FIELDS and FIELDS[each][1]})
    groups, chain = [], vk.NULL
    for kind in reversed(["PhysicalDeviceFeatures2", *_CORE_STRUCTS, *additions]):
        chain = struct(kind, pNext=chain)
        groups.append(chain.features if kind == "PhysicalDeviceFeatures2" else chain[0])
    vk.vkGetPhysicalDeviceFeatures2(adapter, chain)
    met = set(extensions)
    for group in groups:
        for name in {name for name, _ in vk.ffi.typeof(group).fields} - {"sType", "pNext"}:
            if name in possible and getattr(group, name):
                met.add(name)
            else:
                setattr(group, name, 0)
    met |= _properties(adapter, possible - met - FIELDS.keys() - set(SUBSET))
    subset, chain = subset_of(adapter, offered, chain)
    return Offer(subset | met, extensions, chain)


def _properties(adapter: Raw, wanted: Iterable[str]) -> set[str]:
    """Subgroup operations and float controls are there without being switched on."""
    floats = struct("PhysicalDeviceFloatControlsProperties")
    subgroups = struct("PhysicalDeviceSubgroupProperties", pNext=floats)
    vk.vkGetPhysicalDeviceProperties2(adapter, struct("PhysicalDeviceProperties2", pNext=subgroups))

    def has(name: str) -> int:
        return int(subgroups.supportedOperations & getattr(vk, name[3:]) if name.isupper() else getattr(floats, name))

    return set(filter(has, wanted))


def short_names(met: Set[str]) -> frozenset[str]:
    return frozenset(name for name, needs in FEATURES.items() if met >= set(needs))


def spelled(requirement: str) -> str:
    """For a message: Vulkan's name, and the one to look for in `Device.features`."""
    names = " or ".join(f'"{name}"' for name, needs in FEATURES.items() if requirement in needs)
    return f"{requirement} ({names} in device.features)" if names else requirement
