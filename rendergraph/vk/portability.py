"""The portability subset: the parts of Vulkan that a driver on top of another API, such as MoltenVK, may leave out.

The extension is provisional, so the `vulkan` package lacks its structs.
"""

from collections.abc import Set

from rendergraph.vk.api import Raw, struct, vk

EXTENSION = "VK_KHR_portability_subset"

# In the order of their struct. A driver without the extension has them all. Beside each is what guards it.
SUBSET = (
    "constantAlphaColorBlendFactors",  # unused
    "events",  # unused
    "imageViewFormatReinterpretation",  # unused
    "imageViewFormatSwizzle",  # engine/textures.py
    "imageView2DOn3DImage",  # images.py
    "multisampleArrayImage",  # images.py
    "mutableComparisonSamplers",  # samplers.py
    "pointPolygons",  # unused
    "samplerMipLodBias",  # samplers.py
    "separateStencilMaskRef",  # unused: both faces have one reference
    "shaderSampleRateInterpolationFunctions",  # requirements.py
    "tessellationIsolines",  # requirements.py
    "tessellationPointMode",  # requirements.py
    "triangleFans",  # unused
    "vertexAttributeAccessBeyondStride",  # unused
)
_FEATURES, _PROPERTIES = 1000163000, 1000163001


def subset_of(adapter: Raw, extensions: Set[str], chain: Raw) -> tuple[frozenset[str], Raw]:
    """What the device has of `SUBSET`, and `chain` behind the link that switches that on."""
    if EXTENSION not in extensions:
        return frozenset(SUBSET), chain
    link, answers = _link(_FEATURES, len(SUBSET))
    vk.vkGetPhysicalDeviceFeatures2(adapter, struct("PhysicalDeviceFeatures2", pNext=link))
    link.pNext = vk.ffi.cast("void*", chain)
    met = frozenset(name for name, has in zip(SUBSET, answers, strict=True) if has)
    return met, vk.ffi.gc(link, (chain,).count)  # which keeps the chain alive


def stride_alignment(adapter: Raw, extensions: Set[str]) -> int:
    """What a vertex buffer's stride must be a multiple of."""
    if EXTENSION not in extensions:
        return 1
    link, answers = _link(_PROPERTIES, 1)
    vk.vkGetPhysicalDeviceProperties2(adapter, struct("PhysicalDeviceProperties2", pNext=link))
    return max(int(answers[0]), 1)


def _link(tag: int, words: int) -> tuple[Raw, Raw]:
    """A struct for a chain, and a view of its words."""
    memory = vk.ffi.new("VkBaseOutStructure[]", 1 + words)  # more than enough
    link = vk.ffi.gc(vk.ffi.cast("VkBaseOutStructure*", memory), (memory,).count)
    link.sType = tag
    return link, vk.ffi.cast("uint32_t*", link + 1)[0:words]
