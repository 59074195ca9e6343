"""Other devices, by how they differ from lavapipe. A profile only takes away: what lavapipe lacks stays absent.

The bare device has what the specification demands of Vulkan 1.3. The features of the M1, the RX 5700 and the UHD 750,
and the limits of the first and last, follow their drivers' reports in Khronos's Vulkan-Profiles. The rest, with the
Intel Mac, is typical of each kind of device, and not that of one machine.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

LOCAL, VISIBLE, COHERENT, CACHED, LAZY, AMD_ONLY = 1, 2, 4, 8, 16, 0xC0
HOST, MIB, GIB = VISIBLE | COHERENT, 1 << 20, 1 << 30
SUBSET = """
    constantAlphaColorBlendFactors events imageViewFormatReinterpretation imageViewFormatSwizzle imageView2DOn3DImage
    multisampleArrayImage mutableComparisonSamplers pointPolygons samplerMipLodBias separateStencilMaskRef
    shaderSampleRateInterpolationFunctions tessellationIsolines tessellationPointMode triangleFans
    vertexAttributeAccessBeyondStride
"""


@dataclass(frozen=True)
class Profile:
    """Each string is a list of regular expressions, parted by spaces, for whole names."""

    name: str
    kind: str = "CPU"
    lacks: str = ""  # features, properties that are true or false, and extensions
    keeps: str = ""  # exceptions to `lacks`
    limits: Mapping[str, object] = field(default_factory=dict)  # fields of any struct of properties
    formats: Mapping[str, str] = field(default_factory=dict)  # all that some formats can do; the first match counts
    heaps: tuple[int, ...] = (2 * GIB,)
    memory: tuple[tuple[int, int], ...] = ((LOCAL | HOST | CACHED, 0),)  # each type's properties and heap
    image_alignment: int = 1
    timestamp_bits: int = 64
    is_subset: bool = False  # it has VK_KHR_portability_subset

    def with_all(self, names):
        return replace(self, name=f"{self.name} with {names}", keeps=f"{self.keeps} {names}")

    def without(self, names):
        return replace(self, name=f"{self.name} without {names}", lacks=f"{self.lacks} {names}")


PLAIN = Profile("itself")

_READ = "SAMPLED_IMAGE BLIT_SRC TRANSFER_.*"
_FILTER, _STORE = "SAMPLED_IMAGE_FILTER_LINEAR", "STORAGE_IMAGE STORAGE_TEXEL_BUFFER"
_DRAW, _BLEND, _FETCH = "COLOR_ATTACHMENT BLIT_DST", "COLOR_ATTACHMENT_BLEND", "VERTEX_BUFFER UNIFORM_TEXEL_BUFFER"
_DEPTH = "DEPTH_STENCIL_ATTACHMENT SAMPLED_IMAGE_DEPTH_COMPARISON"
_NO_RAYS = "VK_KHR_(ray_.*|acceleration_structure) ray[A-Z].* accelerationStructure.*"
_NO_MESHES = "VK_EXT_mesh_shader (mesh|task|multiviewMesh)Shader"
_NO_FLOAT_SUMS = "shader(Buffer|Shared|Image)Float(16|32|64)AtomicAdd"

BARE = Profile(
    "a bare Vulkan 1.3 device",
    kind="INTEGRATED_GPU",
    lacks=".*",
    keeps="""
        robustBufferAccess multiview uniformBufferStandardLayout subgroupBroadcastDynamicId imagelessFramebuffer
        separateDepthStencilLayouts hostQueryReset timelineSemaphore shaderSubgroupExtendedTypes vulkanMemoryModel
        vulkanMemoryModelDeviceScope bufferDeviceAddress robustImageAccess inlineUniformBlock privateData
        pipelineCreationCacheControl shaderDemoteToHelperInvocation shaderTerminateInvocation subgroupSizeControl
        computeFullSubgroups synchronization2 shaderZeroInitializeWorkgroupMemory dynamicRendering
        shaderIntegerDotProduct maintenance4 VK_KHR_swapchain
    """,
    limits={
        **dict.fromkeys(("maxImageDimension2D", "maxImageDimensionCube"), 4096),
        **dict.fromkeys(("maxFramebufferWidth", "maxFramebufferHeight", "maxMemoryAllocationCount"), 4096),
        **dict.fromkeys(("maxImageDimension3D", "maxImageArrayLayers", "maxFramebufferLayers"), 256),
        **{f"min{kind}BufferOffsetAlignment": 256 for kind in ("Texel", "Uniform", "Storage")},
        **{f"max{kind}Distances": 0 for kind in ("Clip", "Cull", "CombinedClipAndCull")},
        **{f"maxPerStageDescriptor{kind}": 16 for kind in ("Samplers", "SampledImages")},
        **{f"maxPerStageDescriptorStorage{kind}": 4 for kind in ("Buffers", "Images")},
        **{f"maxDescriptorSet{kind}": 96 for kind in ("Samplers", "SampledImages")},
        **{f"maxDescriptorSetStorage{kind}": 24 for kind in ("Buffers", "Images")},
        **{f"maxVertexInput{kind}": 16 for kind in ("Attributes", "Bindings")},
        **dict.fromkeys(("maxVertexOutputComponents", "maxFragmentInputComponents"), 64),
        **dict.fromkeys(("maxColorAttachments", "maxFragmentOutputAttachments", "maxBoundDescriptorSets"), 4),
        **dict.fromkeys(("maxUniformBufferRange", "maxComputeSharedMemorySize"), 16384),
        **dict.fromkeys(("maxMemoryAllocationSize", "maxBufferSize"), GIB),
        **dict.fromkeys(("maxDrawIndirectCount", "maxSamplerAnisotropy", "maxViewports"), 1),
        **dict.fromkeys(("supportedOperations", "subgroupSupportedOperations"), 1),  # the basic ones
        **dict.fromkeys(("supportedStages", "subgroupSupportedStages"), 0x20),  # compute
        **dict.fromkeys(("sampledImageIntegerSampleCounts", "storageImageSampleCounts"), 1),
        "framebufferIntegerColorSampleCounts": 1,
        "framebufferColorSampleCounts": 1 | 4,
        "maxTexelBufferElements": 65536,
        "maxStorageBufferRange": 128 * MIB,
        "maxPushConstantsSize": 128,
        "maxSamplerAllocationCount": 4000,
        "bufferImageGranularity": 131072,
        "nonCoherentAtomSize": 256,
        "maxPerStageDescriptorUniformBuffers": 12,
        "maxPerStageResources": 128,
        "maxDescriptorSetUniformBuffers": 72,
        "maxDescriptorSetUniformBuffersDynamic": 8,
        "maxPerSetDescriptors": 1024,
        "maxVertexInputBindingStride": 2048,
        "maxFragmentCombinedOutputResources": 4,
        "maxComputeWorkGroupCount": (65535, 65535, 65535),
        "maxComputeWorkGroupInvocations": 128,
        "maxComputeWorkGroupSize": (128, 128, 64),
        "maxDrawIndexedIndexValue": 2**24 - 1,
        "maxSamplerLodBias": 2,
        "maxViewportDimensions": (4096, 4096),
        "maxMultiviewViewCount": 6,
    },
    formats={
        "R8G8B8A8_UNORM R16G16B16A16_SFLOAT": f"{_READ} {_FILTER} {_DRAW} {_BLEND} {_STORE} {_FETCH}",
        "R8(G8)?_UNORM B8G8R8A8_UNORM A2B10G10R10_UNORM_PACK32 R16(G16)?_SFLOAT": (
            f"{_READ} {_FILTER} {_DRAW} {_BLEND} {_FETCH}"
        ),
        "(R8G8B8|B8G8R8)A8_SRGB": f"{_READ} {_FILTER} {_DRAW} {_BLEND}",
        "R8G8B8A8_SNORM": f"{_READ} {_FILTER} {_STORE} {_FETCH}",
        "R8(G8)?_SNORM": f"{_READ} {_FILTER} {_FETCH}",
        "R32_[US]INT": f"{_READ} {_DRAW} {_STORE} {_FETCH} .*_ATOMIC",
        "(R8G8B8A8|R16G16B16A16)_[US]INT R32(G32(B32A32)?)?_.*": f"{_READ} {_DRAW} {_STORE} {_FETCH}",
        "(R8|R8G8|R16|R16G16)_[US]INT": f"{_READ} {_DRAW} {_FETCH}",
        "R16(G16(B16A16)?)?_[US]NORM R32G32B32_.*": "VERTEX_BUFFER",
        "B10G11R11_UFLOAT_PACK32 E5B9G9R9_UFLOAT_PACK32": f"{_READ} {_FILTER}",
        # A device may draw to either format of each pair. These are the harder ones to be left with.
        "D16_UNORM D32_SFLOAT D24_UNORM_S8_UINT": f"{_READ} {_DEPTH}",
        ".*": "",
    },
    heaps=(GIB, 256 * MIB),
    memory=((LOCAL, 0), (HOST, 1)),
    timestamp_bits=0,
)
MINIMAL = replace(BARE, name="a minimal device", keeps=f"{BARE.keeps} scalarBlockLayout")

_THREE_NARROW = "R8G8B8_.* B8G8R8_.* R16G16B16_.*"
_NO_24_BITS = "X8_D24_UNORM_PACK32 D24_UNORM_S8_UINT"

APPLE = Profile(
    "MoltenVK on an M1",
    kind="INTEGRATED_GPU",
    lacks=f"""
        {_NO_RAYS} {_NO_MESHES} geometryShader multiview(Geometry|Tessellation)Shader drawIndirectCount shaderFloat64
        shaderCullDistance wideLines logicOp pipelineStatisticsQuery samplerFilterMinmax shaderStorageImageMultisample
        shader(Buffer|Shared)Int64Atomics shaderImageFloat32Atomic.* VK_EXT_custom_border_color customBorderColor.*
        VK_EXT_provoking_vertex provokingVertexLast VK_KHR_external_.*_fd
        pointPolygons samplerMipLodBias tessellationIsolines tessellationPointMode
    """,
    limits={
        "maxPerStageDescriptorSamplers": 16,
        "maxPerStageDescriptorSampledImages": 256,
        "maxPerStageDescriptorStorageBuffers": 31,
        "maxPerStageDescriptorUniformBuffers": 31,
        "maxPerStageResources": 287,
        "maxDescriptorSetSamplers": 80,
        "maxPerSetDescriptors": 1212,
        "maxPerStageDescriptorUpdateAfterBindSamplers": 1024,
        "maxDescriptorSetUpdateAfterBindSamplers": 1024,
        "maxSamplerAllocationCount": 1024,
        "maxBoundDescriptorSets": 8,
        "maxCullDistances": 0,
        "maxVertexInputAttributes": 31,
        "maxVertexInputBindings": 31,
        "maxVertexOutputComponents": 124,
        "maxFragmentInputComponents": 124,
        "framebufferColorSampleCounts": 1 | 2 | 4,
        "storageImageSampleCounts": 1,
        **dict.fromkeys(("supportedStages", "subgroupSupportedStages"), 0x32),
    },
    formats={_NO_24_BITS: "", f"{_THREE_NARROW} R32G32B32_.*": "VERTEX_BUFFER"},
    heaps=(8 * GIB,),
    memory=((LOCAL, 0), (LOCAL | HOST | CACHED, 0), (LOCAL | LAZY, 0)),
    image_alignment=16384,
    is_subset=True,
)
INTEL_MAC = replace(
    APPLE.without("imageView2DOn3DImage textureCompression(ETC2|ASTC_.DR) shader.*Float32Atomic.*"),
    name="MoltenVK on an Intel Mac",
    kind="DISCRETE_GPU",
    limits=APPLE.limits
    | {
        "minVertexInputBindingStrideAlignment": 4,
        "minUniformBufferOffsetAlignment": 256,
        "minStorageBufferOffsetAlignment": 256,
        "nonCoherentAtomSize": 256,
        "maxPerStageDescriptorSampledImages": 128,
        "maxPerStageDescriptorStorageImages": 8,
    },
    formats={"(ETC2|EAC|ASTC)_.*": "", **APPLE.formats},
    heaps=(2 * GIB, 8 * GIB),
    memory=((LOCAL, 0), (HOST | CACHED, 1), (LOCAL | VISIBLE | CACHED, 0)),
)
AMD = Profile(
    "a Radeon RX 5700",
    kind="DISCRETE_GPU",
    lacks=f"""
        {_NO_RAYS} {_NO_MESHES} {_NO_FLOAT_SUMS} textureCompression(ETC2|ASTC_.DR) alphaToOne storagePushConstant(8|16)
        VK_KHR_external_.*_fd
    """,
    limits={"maxDescriptorSetUniformBuffersDynamic": 8, "nonCoherentAtomSize": 128, "maxMemoryAllocationCount": 4096},
    formats={f"{_NO_24_BITS} {_THREE_NARROW} (ETC2|EAC|ASTC)_.*": ""},
    heaps=(8 * GIB - 256 * MIB, 8 * GIB, 256 * MIB),
    memory=(
        *((LOCAL, 0), (HOST, 1), (LOCAL | HOST, 2), (HOST | CACHED, 1)),
        *((LOCAL | AMD_ONLY, 0), (HOST | AMD_ONLY, 1), (LOCAL | HOST | AMD_ONLY, 2), (HOST | CACHED | AMD_ONLY, 1)),
    ),
    image_alignment=65536,
)
INTEL = Profile(
    "an Intel UHD 750",
    kind="INTEGRATED_GPU",
    lacks=f"""
        {_NO_RAYS} {_NO_MESHES} {_NO_FLOAT_SUMS} shader.*Float64.* shader(Buffer|Shared)Int64Atomics
        shaderResourceMinLod shaderStorageImageReadWithoutFormat textureCompressionASTC_HDR VK_KHR_external_.*_fd
    """,
    limits={
        **{f"min{kind}BufferOffsetAlignment": 64 for kind in ("Texel", "Uniform", "Storage")},
        **{f"maxPerStageDescriptor{kind}": 200 for kind in ("SampledImages", "StorageBuffers", "UniformBuffers")},
        "maxPerStageDescriptorSamplers": 64,
        "maxPerStageDescriptorStorageImages": 16,
        "maxPerStageResources": 200,
        "maxDescriptorSetUniformBuffersDynamic": 16,
        "maxSamplerAllocationCount": 4000,
        "maxComputeWorkGroupSize": (1024, 1024, 64),
        "maxStorageBufferRange": GIB - 4,
    },
    heaps=(8 * GIB,),
    memory=((LOCAL, 0), (LOCAL | HOST, 0), (LOCAL | HOST | CACHED, 0)),
    image_alignment=65536,
    timestamp_bits=36,
)

PROFILES = {"minimal": MINIMAL, "apple": APPLE, "intel_mac": INTEL_MAC, "amd": AMD, "intel": INTEL}
