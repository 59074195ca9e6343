"""A driver that stands in front of lavapipe, and presents it as another device.

The loader takes it through VK_LUNARG_direct_driver_loading, so it lies beneath the validation layer, which then objects
to any use of what it hides. It keeps lavapipe's one queue, and its name, so that lavapipe's faults are still avoided.
"""

import ctypes
import json
import os
import re
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from unittest import mock

import pytest
from devices.profiles import AMD_ONLY, LOCAL, SUBSET

from rendergraph.vk.api import address, listed, struct, text, vk

_DIRECT, _PORTABILITY = "VK_LUNARG_direct_driver_loading", b"VK_KHR_portability_subset"
_SUBSET_FEATURES, _SUBSET_PROPERTIES = 1000163000, 1000163001
_NEEDED_FOR_USAGE = {
    "TRANSFER_SRC": "TRANSFER_SRC",
    "TRANSFER_DST": "TRANSFER_DST",
    "SAMPLED": "SAMPLED_IMAGE",
    "STORAGE": "STORAGE_IMAGE",
    "COLOR_ATTACHMENT": "COLOR_ATTACHMENT",
    "DEPTH_STENCIL_ATTACHMENT": "DEPTH_STENCIL_ATTACHMENT",
}


@contextmanager
def masked(profile):
    """Devices that are made inside are that profile's. It skips the test unless the driver is a recent lavapipe."""
    mask, create = Mask(profile), vk.vkCreateInstance
    _masks.append(mask)  # an instance may call it until the process ends

    def create_instance(info, callbacks, out):
        names = [text(name) for name in info.ppEnabledExtensionNames[0 : info.enabledExtensionCount]]
        if _DIRECT in names:  # a mask within a mask takes its place
            return create(info, callbacks, out)
        driver = struct("DirectDriverLoadingInfoLUNARG", pfnGetInstanceProcAddr=mask.entry)
        fields = {name: getattr(info, name) for name, _ in vk.ffi.typeof(info).item.fields} | {
            "pNext": struct("DirectDriverLoadingListLUNARG", pNext=info.pNext, driverCount=1, pDrivers=driver),
            "enabledExtensionCount": len(names) + 1,
            "ppEnabledExtensionNames": [*names, _DIRECT],
        }
        return create(struct("InstanceCreateInfo", **fields), callbacks, out)

    with mock.patch.object(vk, "vkCreateInstance", create_instance):
        yield mask


_masks = []


@cache
def _lavapipe():
    manifest = Path(os.environ.get("VK_DRIVER_FILES", ""))
    offered = listed(vk.vkEnumerateInstanceExtensionProperties, "VkExtensionProperties", vk.NULL)
    if not manifest.name.startswith("lvp") or _DIRECT not in [text(each.extensionName) for each in offered]:
        pytest.skip("needs a recent loader, and lavapipe in VK_DRIVER_FILES")
    library = json.loads(manifest.read_bytes())["ICD"]["library_path"]
    entry = ctypes.CDLL(str(manifest.parent / library) if "/" in library else library).vk_icdGetInstanceProcAddr
    return vk.ffi.cast("PFN_vkGetInstanceProcAddr", ctypes.cast(entry, ctypes.c_void_p).value)


@cache
def _structs():
    """By sType."""
    tags = {name[18:].replace("_", ""): tag for name, tag in vk.ffi.typeof("VkStructureType").relements.items()}
    return {tags[name[2:].upper()]: name for name in vk.ffi.list_types()[0] if name[2:].upper() in tags}


def _chain(first):
    """Each link's sType, and the link as its own struct. One that the bindings lack comes as its words."""
    link = vk.ffi.cast("VkBaseOutStructure*", first)
    while link:
        name = _structs().get(link.sType)
        yield link.sType, vk.ffi.cast(f"{name}*", link)[0] if name else vk.ffi.cast("uint32_t*", link + 1)
        link = link.pNext


def _fields(value):
    """The owner and name of each field of a struct, and of the structs within it."""
    kind = vk.ffi.typeof(value)
    for name, field in kind.fields if kind.kind == "struct" else ():
        if field.type.kind == "struct":
            yield from _fields(getattr(value, name))
        elif name not in ("sType", "pNext"):
            yield value, name


@cache
def _matches(patterns, name):
    return any(re.fullmatch(pattern, name) for pattern in patterns.split())


@cache
def _format_bits(patterns):
    import vulkan

    names = (name for name in dir(vulkan.lib) if name.startswith("VK_FORMAT_FEATURE_2_"))
    return sum({getattr(vk, name[3:]) for name in names if _matches(patterns, name[20:].removesuffix("_BIT"))})


def _weaker(name, real, wanted):
    if name.endswith(("Counts", "Stages", "Operations")):
        return real & wanted
    return min(real, wanted) if name.startswith("max") else max(real, wanted)


class Mask:
    """Each method that has a Vulkan function's name stands in for it, and is given the real one first."""

    def __init__(self, profile):
        self.profile, self._stand_ins = profile, {}
        self.allocations = {}  # each one's memory type and size
        self.entry = self._stand_in("vkGetInstanceProcAddr", _lavapipe())

    def _stand_in(self, name, real):
        if not (real and hasattr(self, name)):
            return real
        if (key := (name, address(real))) not in self._stand_ins:
            method, function = getattr(self, name), vk.ffi.cast(f"PFN_{name}", real)
            self._stand_ins[key] = vk.ffi.callback(f"PFN_{name}", lambda *arguments: method(function, *arguments))
        return self._stand_ins[key]

    def vkGetInstanceProcAddr(self, real, owner, name):
        return vk.ffi.cast("PFN_vkVoidFunction", self._stand_in(text(name), real(owner, name)))

    vkGetDeviceProcAddr = vkGetInstanceProcAddr

    def has(self, name):
        return _matches(self.profile.keeps, name) or not _matches(self.profile.lacks, name)

    # Extensions and features

    def vkEnumerateDeviceExtensionProperties(self, real, adapter, layer, count, out):
        found = listed(real, "VkExtensionProperties", adapter, layer)
        kept = [each for each in found if self.has(text(each.extensionName))]
        kept += [(_PORTABILITY, 1)] * self.profile.is_subset
        count[0] = min(count[0], len(kept)) if out else len(kept)
        if out:
            out[0 : count[0]] = kept[: count[0]]
        return vk.INCOMPLETE * (count[0] < len(kept))

    def vkGetPhysicalDeviceFeatures(self, real, adapter, out):
        real(adapter, out)
        self._hide_features(out[0])

    def vkGetPhysicalDeviceFeatures2(self, real, adapter, out):
        real(adapter, out)
        for tag, link in _chain(out):
            self._hide_features(link)
            if tag == _SUBSET_FEATURES:
                link[0:15] = [self.has(name) for name in SUBSET.split()]

    def _hide_features(self, features):
        for owner, name in _fields(features):
            if not self.has(name):
                setattr(owner, name, 0)

    def vkCreateDevice(self, real, adapter, info, callbacks, out):
        asked = info.ppEnabledExtensionNames[0 : info.enabledExtensionCount]
        names = [name for name in asked if vk.ffi.string(name) != _PORTABILITY]
        links = [link for _, link in _chain(info.pNext) if "Features" in vk.ffi.typeof(link).cname]
        if not all(self.has(name) for link in links for owner, name in _fields(link) if getattr(owner, name)):
            return vk.ERROR_FEATURE_NOT_PRESENT
        plain, array = vk.ffi.new("VkDeviceCreateInfo*", info[0]), vk.ffi.new("char*[]", names)
        plain.enabledExtensionCount, plain.ppEnabledExtensionNames = len(names), array
        return real(adapter, plain, callbacks, out)

    # Properties and limits

    def vkGetPhysicalDeviceProperties(self, real, adapter, out):
        real(adapter, out)
        self._lower(out[0])

    def vkGetPhysicalDeviceProperties2(self, real, adapter, out):
        real(adapter, out)
        for tag, link in _chain(out):
            self._lower(link)
            if tag == _SUBSET_PROPERTIES:
                link[0] = self.profile.limits.get("minVertexInputBindingStrideAlignment", 1)

    def _lower(self, properties):
        for owner, name in _fields(properties):
            real, wanted = getattr(owner, name), self.profile.limits.get(name)
            if name == "deviceName":
                owner.deviceName = f"llvmpipe as {self.profile.name}".encode()[:255]
            elif name == "deviceType":
                owner.deviceType = getattr(vk, "PHYSICAL_DEVICE_TYPE_" + self.profile.kind)
            elif name == "apiVersion":
                owner.apiVersion = 1 << 22 | 3 << 12
            elif re.match("shader(Denorm|Rounding|SignedZero)", name) and not self.has(name):
                setattr(owner, name, 0)
            elif isinstance(wanted, tuple):
                setattr(owner, name, list(map(min, real, wanted)))
            elif wanted is not None:
                setattr(owner, name, _weaker(name, real, wanted))

    def vkGetPhysicalDeviceQueueFamilyProperties(self, real, adapter, count, out):
        real(adapter, count, out)
        if out:
            out.timestampValidBits = self.profile.timestamp_bits

    def vkGetDescriptorSetLayoutSupport(self, real, device, info, out):
        real(device, info, out)
        count = sum(each.descriptorCount for each in info.pBindings[0 : info.bindingCount])
        out.supported &= count <= self.profile.limits.get("maxPerSetDescriptors", count)

    # Formats

    def _abilities(self, format):
        name = vk.ffi.string(vk.ffi.cast("VkFormat", format)).removeprefix("VK_FORMAT_")
        rows = (_format_bits(can) for formats, can in self.profile.formats.items() if _matches(formats, name))
        return next(rows, ~0)

    def vkGetPhysicalDeviceFormatProperties(self, real, adapter, format, out):
        real(adapter, format, out)
        self._hide_abilities(format, out[0])

    def vkGetPhysicalDeviceFormatProperties2(self, real, adapter, format, out):
        real(adapter, format, out)
        for _, link in _chain(out):
            self._hide_abilities(format, link)

    def _hide_abilities(self, format, properties):
        for owner, name in _fields(properties):
            if name.endswith("Features"):
                setattr(owner, name, getattr(owner, name) & self._abilities(format))

    def vkGetPhysicalDeviceImageFormatProperties(self, real, adapter, format, kind, tiling, usage, flags, out):
        return real(adapter, format, kind, tiling, usage, flags, out) or self._limit_image(format, kind, usage, out)

    def vkGetPhysicalDeviceImageFormatProperties2(self, real, adapter, info, out):
        most = out.imageFormatProperties
        return real(adapter, info, out) or self._limit_image(info.format, info.type, info.usage, most)

    def _limit_image(self, format, kind, usage, most):
        used = [need for use, need in _NEEDED_FOR_USAGE.items() if usage & getattr(vk, f"IMAGE_USAGE_{use}_BIT")]
        if _format_bits(" ".join(used)) & ~self._abilities(format):
            return vk.ERROR_FORMAT_NOT_SUPPORTED
        limits, name = self.profile.limits, vk.ffi.string(vk.ffi.cast("VkFormat", format))
        side = limits.get("maxImageDimension3D" if kind == vk.IMAGE_TYPE_3D else "maxImageDimension2D", 2**32)
        for axis in "width", "height", "depth":
            setattr(most.maxExtent, axis, min(getattr(most.maxExtent, axis), side))
        most.maxArrayLayers = min(most.maxArrayLayers, limits.get("maxImageArrayLayers", 2**32))
        most.sampleCounts &= limits.get("framebufferColorSampleCounts", ~0)
        if re.fullmatch("VK_FORMAT_R.*INT", name):
            most.sampleCounts &= limits.get("framebufferIntegerColorSampleCounts", ~0)
        if "STORAGE_IMAGE" in used:
            most.sampleCounts &= limits.get("storageImageSampleCounts", ~0)
        return 0

    # Memory. Every type is lavapipe's only one, and each heap runs out at its size.

    def vkGetPhysicalDeviceMemoryProperties(self, real, adapter, out):
        memory, heaps = self.profile.memory, self.profile.heaps
        local = {heap for flags, heap in memory if flags & LOCAL}
        out.memoryTypeCount, out.memoryTypes = len(memory), memory
        out.memoryHeapCount, out.memoryHeaps = len(heaps), [(size, at in local) for at, size in enumerate(heaps)]

    def vkGetPhysicalDeviceMemoryProperties2(self, real, adapter, out):
        self.vkGetPhysicalDeviceMemoryProperties(None, adapter, out.memoryProperties)

    def _types(self, without=0):
        return sum(1 << at for at, (flags, _) in enumerate(self.profile.memory) if not flags & without)

    def vkGetBufferMemoryRequirements(self, real, device, buffer, out):
        real(device, buffer, out)
        out.memoryTypeBits = self._types()

    def vkGetBufferMemoryRequirements2(self, real, device, info, out):
        real(device, info, out)
        out.memoryRequirements.memoryTypeBits = self._types()

    def vkGetImageMemoryRequirements(self, real, device, image, out):
        real(device, image, out)
        self._for_image(out)

    def vkGetImageMemoryRequirements2(self, real, device, info, out):
        real(device, info, out)
        self._for_image(out.memoryRequirements)

    def _for_image(self, needs):
        needs.memoryTypeBits, needs.alignment = self._types(), max(needs.alignment, self.profile.image_alignment)
        needs.size += -needs.size % needs.alignment

    def vkGetMemoryHostPointerPropertiesEXT(self, real, device, kind, pointer, out):
        result = real(device, kind, pointer, out)
        out.memoryTypeBits = self._types(without=LOCAL | AMD_ONLY) or self._types()
        return result

    def used(self, heap):
        return sum(size for index, size in self.allocations.values() if self.profile.memory[index][1] == heap)

    def vkAllocateMemory(self, real, device, info, callbacks, out):
        heap = self.profile.memory[info.memoryTypeIndex][1]
        if self.used(heap) + info.allocationSize > self.profile.heaps[heap]:
            return vk.ERROR_OUT_OF_DEVICE_MEMORY
        plain = vk.ffi.new("VkMemoryAllocateInfo*", info[0])
        plain.memoryTypeIndex = 0
        if not (result := real(device, plain, callbacks, out)):
            self.allocations[address(out[0])] = info.memoryTypeIndex, info.allocationSize
        return result

    def vkFreeMemory(self, real, device, memory, callbacks):
        self.allocations.pop(address(memory), None)
        real(device, memory, callbacks)
