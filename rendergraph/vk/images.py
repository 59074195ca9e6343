"""Images, their views, and samplers."""

from collections.abc import Set

from rendergraph.core.accesses import Role
from rendergraph.core.errors import DeviceError
from rendergraph.core.formats import Format
from rendergraph.core.records import record
from rendergraph.core.specs import ImageSpec, Part
from rendergraph.vk.api import Raw, check, struct, vk
from rendergraph.vk.gpu import Gpu, Handle
from rendergraph.vk.memory import Allocation, Allocator

COLOR, DEPTH, STENCIL = 1, 2, 4
_VIEW_TYPES = {"2d": 1, "3d": 2, "cube": 3, "array": 5, "cube_array": 6}
_SWIZZLES = {"0": 1, "1": 2, "r": 3, "g": 4, "b": 5, "a": 6}
_SOURCE, _DESTINATION, _SAMPLED, _STORAGE, _COLOR_TARGET, _DEPTH_TARGET = 1, 2, 4, 8, 16, 32
_USAGES = {  # the feature of a format that each needs, and what users would call that
    _SOURCE: ("TRANSFER_SRC", "copying from"),
    _DESTINATION: ("TRANSFER_DST", "copying to"),
    _SAMPLED: ("SAMPLED_IMAGE", "sampling"),
    _STORAGE: ("STORAGE_IMAGE", "storing to"),
    _COLOR_TARGET: ("COLOR_ATTACHMENT", "drawing to"),
    _DEPTH_TARGET: ("DEPTH_STENCIL_ATTACHMENT", "drawing to"),
}
_USAGE_OF = {  # any other role is a target's
    Role.SAMPLED: _SAMPLED,
    Role.STORAGE: _STORAGE,
    Role.COPY_FROM: _SOURCE,
    Role.COPY_TO: _DESTINATION,
    Role.CLEAR: _DESTINATION,
    Role.CUSTOM: 0,
}


def usage_for(roles: Set[Role], resource: ImageSpec) -> int:
    target = _DEPTH_TARGET if resource.format.depth else _COLOR_TARGET
    return sum({_USAGE_OF.get(role, target) for role in roles})


def possible_usage(gpu: Gpu, spec: ImageSpec) -> int:
    """All that the device can do with such an image."""
    stored = device_format(gpu, spec.format)
    usage = sum(bit for bit, (feature, _) in _USAGES.items() if stored.can(feature))
    if not spec.format.storage or spec.samples > 1:
        usage &= ~_STORAGE
    if spec.volume and "imageView2DOn3DImage" not in gpu.adapter.features:
        usage &= ~_COLOR_TARGET
    return usage


@record
class DeviceFormat:
    raw: int
    features: int
    packed_depth: bool  # 24 bits of depth in 32

    def can(self, feature: str) -> bool:
        return bool(self.features & getattr(vk, f"FORMAT_FEATURE_{feature}_BIT"))


def device_format(gpu: Gpu, format: Format) -> DeviceFormat:
    """Of the formats that can stand for it, the first that can do the most."""
    found = []
    for name in format.vulkan:
        features = gpu.adapter.format_properties(raw := getattr(vk, "FORMAT_" + name)).optimalTilingFeatures
        if features & (vk.FORMAT_FEATURE_DEPTH_STENCIL_ATTACHMENT_BIT if format.depth else ~0):
            found.append(DeviceFormat(raw, features, "D24" in name))
    if not found:
        raise DeviceError(f'{gpu.adapter.info.name} lacks the format "{format.name}". Choose another.')
    return max(found, key=lambda each: each.can("SAMPLED_IMAGE"))


def has_format(gpu: Gpu, format: Format) -> bool:
    try:
        return device_format(gpu, format).can("SAMPLED_IMAGE")
    except DeviceError:
        return False


class Image:
    """It has no memory until `allocate` or `bind`. `swizzle` applies to a view of all its mips."""

    def __init__(self, gpu: Gpu, spec: ImageSpec, usage: int, *, name: str = "", swizzle: str = "rgba") -> None:
        self.gpu, self.spec, self.usage, self._swizzle = gpu, spec, usage, swizzle
        self.name = name or f'image "{spec.name}"'
        self.format, self.stored = spec.format, device_format(gpu, spec.format)
        self.require(usage)
        self.aspects = DEPTH | STENCIL * spec.format.stencil if spec.format.depth else COLOR
        kind, flags = 2 if spec.volume else 1, vk.IMAGE_CREATE_CUBE_COMPATIBLE_BIT * spec.cube
        if spec.volume and usage & vk.IMAGE_USAGE_COLOR_ATTACHMENT_BIT:
            flags |= vk.IMAGE_CREATE_2D_ARRAY_COMPATIBLE_BIT  # a slice is drawn into as a layer is
        self._check_support(kind, flags)
        self._handle = gpu.create(
            "Image",
            self.name,
            flags=flags,
            imageType=kind,
            format=self.stored.raw,
            extent=spec.extent,
            mipLevels=spec.mips,
            arrayLayers=spec.layers,
            samples=spec.samples,
            usage=usage,
            sharingMode=spec.concurrent and len(gpu.pass_families) > 1,
            queueFamilyIndexCount=len(gpu.pass_families),
            pQueueFamilyIndices=gpu.pass_families,
        )
        self.raw = self._handle.raw
        self._views: dict[tuple[Part, str, int], Handle] = {}

    def require(self, usage: int) -> None:
        """Raise unless the device can use such an image in these ways."""
        for bit, (feature, doing) in _USAGES.items():
            if usage & bit and not self.stored.can(feature):
                raise DeviceError(
                    f'{self.name}: {self.gpu.adapter.info.name} lacks {doing} "{self.format.name}" ({feature}). '
                    "Choose another format."
                )
        if usage & _COLOR_TARGET and self.spec.volume:
            self.gpu.require("imageView2DOn3DImage", f"{self.name}: drawing to a volume")

    def _check_support(self, kind: int, flags: int) -> None:
        gpu, spec, most = self.gpu, self.spec, struct("ImageFormatProperties")
        if spec.samples > 1 and spec.layers > 1:
            gpu.require("multisampleArrayImage", f"{self.name}: having both samples and layers")
        query = gpu.adapter.raw, self.stored.raw, kind, vk.IMAGE_TILING_OPTIMAL, self.usage, flags, most
        if (result := vk.vkGetPhysicalDeviceImageFormatProperties(*query)) == vk.ERROR_FORMAT_NOT_SUPPORTED:
            uses = ", ".join(doing for bit, (_, doing) in _USAGES.items() if self.usage & bit)
            shape = "volumes" if spec.volume else "cubes" if spec.cube else "images"
            raise DeviceError(f'{self.name}: {gpu.adapter.info.name} lacks {shape} of "{self.format.name}" for {uses}.')
        check(result, f"check {self.name}")
        gpu.within(spec.size[0], most.maxExtent.width, f"The width of {self.name}")
        gpu.within(spec.size[1], most.maxExtent.height, f"The height of {self.name}")
        gpu.within(spec.extent[2], most.maxExtent.depth, f"The depth of {self.name}")
        gpu.within(spec.mips, most.maxMipLevels, f"The number of mips of {self.name}")
        gpu.within(spec.layers, most.maxArrayLayers, f"The number of layers of {self.name}")
        nbytes = self.format.nbytes(spec.extent) * spec.layers * spec.samples
        gpu.within(nbytes, most.maxResourceSize - 1, f"The size in bytes of {self.name}")
        if not most.sampleCounts & spec.samples:
            counts = [1 << bit for bit in range(7) if most.sampleCounts >> bit & 1]
            raise DeviceError(f"{self.name}: {gpu.adapter.info.name} lacks samples={spec.samples}. It has {counts}.")

    def requirements(self) -> Raw:
        needs = struct("MemoryRequirements")
        vk.vkGetImageMemoryRequirements(self.gpu.raw, self.raw, needs)
        return needs

    def allocate(self, allocator: Allocator) -> "Image":
        self.bind(allocator.allocate_for(self.requirements(), "device", self.name, linear=False), 0)
        return self

    def bind(self, memory: Allocation, offset: int) -> None:
        self._memory = memory
        result = vk.vkBindImageMemory(self.gpu.raw, self.raw, memory.handle.raw, memory.offset + offset)
        check(result, f"give memory to {self.name}")

    def release(self) -> None:
        """Free it and its memory now, whoever still refers to it."""
        for handle in (*self._views.values(), self._handle, self._memory.handle):
            handle.release()

    @property
    def whole(self) -> Part:
        return Part(0, self.spec.mips, 0, self.spec.layers)

    def read_aspect(self, stencil: bool = False) -> int:
        return STENCIL if stencil else self.aspects & ~STENCIL

    def view(self, part: Part, dimension: str | None = None, aspects: int = 0) -> Raw:
        key = part, dimension or ("array" if part.layers > 1 else "2d"), aspects or self.aspects
        if key not in self._views:
            swizzled = self._swizzle != "rgba" and part == self.whole
            self._views[key] = self.gpu.create(
                "ImageView",
                f"view of {self.name}",
                image=self.raw,
                viewType=_VIEW_TYPES[key[1]],
                format=self.stored.raw,
                components=tuple(map(_SWIZZLES.__getitem__, self._swizzle)) if swizzled else (0, 0, 0, 0),
                subresourceRange=(key[2], *part),
            )
        return self._views[key].raw
