"""Physical devices: what each offers, and which one to use."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from rendergraph.core.errors import DeviceError
from rendergraph.vk import features, portability
from rendergraph.vk.api import Raw, listed, struct, text, vk
from rendergraph.vk.instance import NO_DRIVER, Instance
from rendergraph.vk.runtime_folder import runtime_folder

DeviceKind = Literal["other", "integrated", "discrete", "virtual", "cpu"]
_KINDS: tuple[DeviceKind, ...] = ("other", "integrated", "discrete", "virtual", "cpu")
_RAYS = re.compile("_ray_|acceleration_structure|deferred_host_operations")  # in the names of extensions
_PREFERENCE = ("discrete", "integrated", "virtual", "other", "cpu")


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
        self.compute_family = next((at for at, has in enumerate(flags) if has & both == vk.QUEUE_COMPUTE_BIT), None)
        if self.compute_family is not None and (
            self.families[self.compute_family].timestampValidBits
            < self.families[self.graphics_family].timestampValidBits
        ):
            self.compute_family = None  # its passes could not be timed
        self.features: frozenset[str] = frozenset()
        self._left_out: frozenset[str] = frozenset()
        self._further: dict[str, Raw] = {}
        name, kind = text(self.properties.deviceName), _KINDS[self.properties.deviceType]
        self.info = DeviceInfo(index, name, kind, self._problem())

    def _problem(self) -> str | None:
        version = self.properties.apiVersion >> 22, self.properties.apiVersion >> 12 & 0x3FF
        if version < (1, 3):
            return f"its driver has Vulkan {version[0]}.{version[1]}, and 1.3 is needed"
        # What CUDA and other processes know it by. A frame may ask for it when the instance is gone.
        self.uuid = bytes(self.properties_of("IDProperties").deviceUUID)
        self.offer = features.query(self.raw, extensions := self.extensions())
        self.stride_alignment = portability.stride_alignment(self.raw, extensions)
        self.features = self.offer.met
        lacking = [name for name in features.REQUIRED if name not in self.features]
        if self.graphics_family < 0:
            lacking.append("graphics")
        return f"it lacks {', '.join(lacking)}" if lacking else None

    def leave_out_rays(self) -> None:
        self.offer = features.query(self.raw, {each for each in self.extensions() if not _RAYS.search(each)})
        self.features, self._left_out = self.offer.met, self.features - self.offer.met

    def lacks(self, *wanted: str) -> str:
        """The end of a sentence about features that are not there."""
        if self._left_out.isdisjoint(wanted):
            return f"which {self.info.name} lacks."
        return "and the device was opened without it. Leave out Device(rays=False)."

    def properties_of(self, kind: str) -> Raw:
        """Its `VkPhysicalDevice<kind>`."""
        if kind not in self._further:
            answer = struct("PhysicalDevice" + kind)
            vk.vkGetPhysicalDeviceProperties2(self.raw, struct("PhysicalDeviceProperties2", pNext=answer))
            self._further[kind] = answer
        return self._further[kind]

    def format_properties(self, format: int) -> Raw:
        vk.vkGetPhysicalDeviceFormatProperties(self.raw, format, properties := struct("FormatProperties"))
        return properties

    def reads_vertices(self, format: int, stride: int) -> bool:
        has_format = self.format_properties(format).bufferFeatures & vk.FORMAT_FEATURE_VERTEX_BUFFER_BIT
        return bool(has_format) and not stride % self.stride_alignment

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
