"""A small sub-allocator: large blocks, a pool for each memory type and tiling, and big requests on their own."""

from bisect import insort
from collections import defaultdict
from dataclasses import dataclass, field
from functools import partial
from typing import Literal

from rendergraph.core.errors import DeviceError
from rendergraph.core.rounding import round_up
from rendergraph.vk.api import OUT_OF_DEVICE_MEMORY, Raw, VulkanError, address, check, struct, vk
from rendergraph.vk.gpu import Gpu, Handle

Purpose = Literal["device", "values", "staging", "readback"]

_LOCAL, _VISIBLE, _COHERENT, _CACHED = 1, 2, 4, 8
_HOST = _VISIBLE | _COHERENT
_WISHES: dict[Purpose, tuple[int, ...]] = {  # memory properties, best first
    "device": (_LOCAL, 0),
    "values": (_HOST | _LOCAL, _HOST),
    "staging": (_HOST | _CACHED, _HOST),
    "readback": (_HOST | _CACHED, _VISIBLE | _CACHED, _HOST),
}
_SMALLEST_BLOCK, _LARGEST_BLOCK = 1 << 20, 64 << 20
_DEDICATED = 4 << 20


@dataclass(eq=False)
class _Block:
    raw: Raw
    nbytes: int
    address: int  # 0 unless it is mapped
    coherent: bool
    gaps: list[tuple[int, int]] = field(default_factory=list)  # (start, end), sorted

    def take(self, nbytes: int, alignment: int) -> int | None:
        for index, (start, end) in enumerate(self.gaps):
            offset = round_up(start, alignment)
            if offset + nbytes <= end:
                self.gaps[index : index + 1] = [(a, b) for a, b in ((start, offset), (offset + nbytes, end)) if a < b]
                return offset
        return None

    def give(self, offset: int, nbytes: int) -> None:
        insort(self.gaps, (offset, offset + nbytes))
        joined = self.gaps[:1]
        for start, end in self.gaps[1:]:
            if joined[-1][1] == start:
                joined[-1] = joined[-1][0], end
            else:
                joined.append((start, end))
        self.gaps = joined


@dataclass(frozen=True)
class Allocation:
    handle: Handle
    offset: int
    nbytes: int
    address: int
    coherent: bool


class Allocator:
    def __init__(self, gpu: Gpu) -> None:
        self.gpu = gpu
        self._properties = struct("PhysicalDeviceMemoryProperties")
        vk.vkGetPhysicalDeviceMemoryProperties(gpu.adapter.raw, self._properties)
        self._types = self._properties.memoryTypes[0 : self._properties.memoryTypeCount]
        self._pools: dict[tuple[int, bool], list[_Block]] = defaultdict(list)

    @property
    def nbytes(self) -> int:
        """The device memory that is held."""
        return sum(block.nbytes for pool in self._pools.values() for block in pool)

    def types_for(self, allowed: int, purpose: Purpose) -> list[int]:
        """Vulkan lists types with fewer properties first, so the first match of each wish is the plainest."""
        usable = [(index, each.propertyFlags) for index, each in enumerate(self._types) if allowed >> index & 1]
        best = (next((at for at, has in usable if has & wish == wish), None) for wish in _WISHES[purpose])
        return [index for index in dict.fromkeys(best) if index is not None]

    def allocate_for(self, needs: Raw, purpose: Purpose, what: str, *, linear: bool) -> Allocation:
        """`needs` are the memory requirements of a buffer or an image."""
        return self.allocate(needs.size, needs.alignment, self.types_for(needs.memoryTypeBits, purpose), linear, what)

    def allocate(self, nbytes: int, alignment: int, types: list[int], linear: bool, what: str) -> Allocation:
        for memory_type in types:
            heap = self._properties.memoryHeaps[self._types[memory_type].heapIndex]
            try:
                if nbytes <= heap.size:
                    return self._allocate(nbytes, alignment, memory_type, linear, what)
            except VulkanError as error:
                if error.result != OUT_OF_DEVICE_MEMORY or memory_type == types[-1]:
                    raise
        raise DeviceError(f"{what} needs {nbytes:,} bytes, more memory than {self.gpu.adapter.info.name} has.")

    def _allocate(self, nbytes: int, alignment: int, memory_type: int, linear: bool, what: str) -> Allocation:
        alignment = max(alignment, self.gpu.limits.nonCoherentAtomSize)
        nbytes = round_up(nbytes, alignment)
        pool = self._pools[memory_type, linear]
        candidates = pool if nbytes < _DEDICATED else []
        for block in candidates:
            if (offset := block.take(nbytes, alignment)) is not None:
                break
        else:
            grown = min(max(_SMALLEST_BLOCK, 2 * nbytes, sum(each.nbytes for each in pool)), _LARGEST_BLOCK)
            block, offset = self._new_block(nbytes if nbytes >= _DEDICATED else grown, memory_type, what), 0
            block.take(nbytes, alignment)
            pool.append(block)
        handle = Handle(self.gpu, block.raw, partial(_free, self.gpu.raw, pool, block, offset, nbytes))
        return Allocation(handle, offset, nbytes, block.address and block.address + offset, block.coherent)

    def _new_block(self, nbytes: int, memory_type: int, what: str) -> _Block:
        device, flags = self.gpu.raw, self._types[memory_type].propertyFlags
        out, mapped = vk.ffi.new("VkDeviceMemory*"), vk.ffi.new("void**")
        info = struct("MemoryAllocateInfo", allocationSize=nbytes, memoryTypeIndex=memory_type)
        check(vk.vkAllocateMemory(device, info, vk.NULL, out), f"allocate {nbytes:,} bytes for {what}")
        if flags & _VISIBLE and (result := vk.vkMapMemory(device, out[0], 0, nbytes, 0, mapped)):
            vk.vkFreeMemory(device, out[0], vk.NULL)
            check(result, f"map the memory of {what}")
        self.gpu.name("DeviceMemory", out[0], f"block of memory type {memory_type}")
        return _Block(out[0], nbytes, address(mapped[0]), bool(flags & _COHERENT), [(0, nbytes)])


def _free(device: Raw, pool: list[_Block], block: _Block, offset: int, nbytes: int) -> None:
    block.give(offset, nbytes)
    if block.gaps == [(0, block.nbytes)]:
        pool.remove(block)
        vk.vkFreeMemory(device, block.raw, vk.NULL)
