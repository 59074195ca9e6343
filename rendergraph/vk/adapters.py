"""Physical devices: what each offers, and which one to use."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

from rendergraph.core.errors import DeviceError
from rendergraph.vk.api import Raw, listed, struct, text, vk
from rendergraph.vk.instance import NO_DRIVER, Instance
from rendergraph.vk.runtime_folder import runtime_folder

DeviceKind = Literal["other", "integrated", "discrete", "virtual", "cpu"]
_KINDS: tuple[DeviceKind, ...] = ("other", "integrated", "discrete", "virtual", "cpu")
_PREFERENCE = ("discrete", "integrated", "virtual", "other", "cpu")

REQUIRED = ("dynamicRendering", "synchronization2", "timelineSemaphore", "scalarBlockLayout", "robustBufferAccess")
# The feature behind each SPIR-V capability; None where Vulkan 1.3 always has it.
CAPABILITIES: dict[int, str | None] = {
    **dict.fromkeys((0, 1, 40, 43, 44, 46, 47, 50, 51, *range(61, 69))),
    2: "geometryShader", 9: "shaderFloat16", 10: "shaderFloat64", 11: "shaderInt64", 12: "shaderBufferInt64Atomics",
    22: "shaderInt16", 24: "shaderTessellationAndGeometryPointSize", 25: "shaderImageGatherExtended",
    29: "shaderSampledImageArrayDynamicIndexing", 31: "shaderStorageImageArrayDynamicIndexing",
    32: "shaderClipDistance", 33: "shaderCullDistance", 34: "imageCubeArray", 35: "sampleRateShading",
    39: "shaderInt8", 42: "shaderResourceMinLod", 45: "imageCubeArray", 49: "shaderStorageImageExtendedFormats",
    52: "sampleRateShading", 55: "shaderStorageImageReadWithoutFormat", 56: "shaderStorageImageWriteWithoutFormat",
    69: "shaderOutputLayer", 4427: "shaderDrawParameters", 4433: "storageBuffer16BitAccess",
    4434: "uniformAndStorageBuffer16BitAccess", 4448: "storageBuffer8BitAccess",
    4449: "uniformAndStorageBuffer8BitAccess", 5254: "shaderOutputLayer", 5301: "descriptorIndexing",
    5307: "shaderSampledImageArrayNonUniformIndexing", 5379: "shaderDemoteToHelperInvocation",
}  # fmt: skip
_WANTED = {
    *REQUIRED,
    *CAPABILITIES.values(),
    *("depthBiasClamp", "drawIndirectCount", "drawIndirectFirstInstance", "fillModeNonSolid", "independentBlend"),
    *("fragmentStoresAndAtomics", "fullDrawIndexUint32", "largePoints", "maintenance4", "multiDrawIndirect"),
    *("robustImageAccess", "samplerAnisotropy", "shaderOutputViewportIndex", "uniformBufferStandardLayout"),
    "vertexPipelineStoresAndAtomics",
}


@dataclass(frozen=True)
class DeviceInfo:
    """A Vulkan device. `problem` says why it cannot be used, or is None."""

    index: int
    name: str
    kind: DeviceKind
    problem: str | None


class Adapter:
    def __init__(self, index: int, raw: Raw) -> None:
        self.raw = raw
        self.properties = struct("PhysicalDeviceProperties")
        vk.vkGetPhysicalDeviceProperties(raw, self.properties)
        self.families = listed(vk.vkGetPhysicalDeviceQueueFamilyProperties, "VkQueueFamilyProperties", raw)
        both = vk.QUEUE_GRAPHICS_BIT | vk.QUEUE_COMPUTE_BIT
        flags = [family.queueFlags & (both | vk.QUEUE_TRANSFER_BIT) for family in self.families]
        self.graphics_family = next((at for at, has in enumerate(flags) if has & both == both), -1)
        self.transfer_family = next((at for at, has in enumerate(flags) if has == vk.QUEUE_TRANSFER_BIT), None)
        self.features: set[str] = set()
        name, kind = text(self.properties.deviceName), _KINDS[self.properties.deviceType]
        self.info = DeviceInfo(index, name, kind, self._problem())

    def _problem(self) -> str | None:
        version = self.properties.apiVersion >> 22, self.properties.apiVersion >> 12 & 0x3FF
        if version < (1, 3):
            return f"its driver has Vulkan {version[0]}.{version[1]}, and 1.3 is needed"
        self._query_features()
        lacking = [name for name in REQUIRED if name not in self.features]
        if self.graphics_family < 0:
            lacking.append("graphics")
        return f"it lacks {', '.join(lacking)}" if lacking else None

    def _query_features(self) -> None:
        """Leaves the wanted features that the device has in `features`, and switched on in `feature_chain`."""
        groups, following = [], vk.NULL
        for kind in ("Vulkan13Features", "Vulkan12Features", "Vulkan11Features", "Features2"):
            following = struct("PhysicalDevice" + kind, pNext=following)
            groups.append(following.features if kind == "Features2" else following[0])
        self.feature_chain = following
        vk.vkGetPhysicalDeviceFeatures2(self.raw, following)
        for group in groups:
            for name in {name for name, _ in vk.ffi.typeof(group).fields} - {"sType", "pNext"}:
                if name in _WANTED and getattr(group, name):
                    self.features.add(name)
                else:
                    setattr(group, name, 0)

    @cached_property
    def uuid(self) -> bytes:
        """What CUDA, and other processes, know the same GPU by."""
        ids = struct("PhysicalDeviceIDProperties")
        vk.vkGetPhysicalDeviceProperties2(self.raw, struct("PhysicalDeviceProperties2", pNext=ids))
        return bytes(ids.deviceUUID)

    def extensions(self) -> set[str]:
        found = listed(vk.vkEnumerateDeviceExtensionProperties, "VkExtensionProperties", self.raw, vk.NULL)
        return {text(each.extensionName) for each in found}


@runtime_folder()
def adapters(instance: Instance) -> list[Adapter]:
    count = vk.ffi.new("uint32_t*")
    if vk.vkEnumeratePhysicalDevices(instance.raw, count, vk.NULL) == vk.ERROR_INITIALIZATION_FAILED:
        return []  # the loader's way to say that there are none
    found = listed(vk.vkEnumeratePhysicalDevices, "VkPhysicalDevice", instance.raw)
    return [Adapter(index, raw) for index, raw in enumerate(found)]


def choose(devices: Sequence[DeviceInfo], select: int | str | None) -> DeviceInfo:
    """By index, by part of the name or by kind; else the fastest kind."""
    if not devices:
        raise DeviceError(NO_DRIVER)
    wanted = "" if select is None else str(select).lower()
    by_index = [each for each in devices if wanted == str(each.index)]
    by_name = [each for each in devices if wanted in each.name.lower() or wanted == each.kind]
    is_index = isinstance(select, int) or (wanted.isdigit() and len(wanted) < 3)  # "4090" is part of a name
    usable = [each for each in (by_index if is_index else by_name) if not each.problem]
    if not usable:
        rows = "".join(f"\n  {each.index}: {each.name} ({each.problem or each.kind})" for each in devices)
        what = "can be used" if select is None else f"that can be used matches {select!r}"
        raise DeviceError(f"No Vulkan device {what}. Choose by index or name among:{rows}")
    return min(usable, key=lambda each: _PREFERENCE.index(each.kind))
