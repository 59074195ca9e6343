"""A small sub-allocator: large blocks, a pool for each memory type and tiling, and big requests on their own."""

from collections import defaultdict
from dataclasses import dataclass
from functools import partial
from itertools import count
from typing import Literal

from rendergraph.core.errors import DeviceError
from rendergraph.core.rounding import round_up
from rendergraph.vk.api import OUT_OF_DEVICE_MEMORY, Raw, VulkanError, address, check, struct, vk
from rendergraph.vk.gaps import Gaps, Place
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


class _Blocks:
    """Those of one memory type and tiling. A block is freed when the last thing in it is."""

    def __init__(self, device: Raw) -> None:
        self._device, self._numbers = device, count()
        self.blocks: dict[int, _Block] = {}
        self.gaps = Gaps()
        self.nbytes = 0

    def add(self, block: _Block, taken: int) -> Place:
        number = next(self._numbers)
        self.blocks[number] = block
        self.gaps.add(number, taken, block.nbytes)
        self.nbytes += block.nbytes
        return number, 0

    def free(self, number: int, offset: int, nbytes: int) -> None:
        block = self.blocks[number]
        if self.gaps.give(number, offset, offset + nbytes) == block.nbytes:
            self.gaps.remove(number, 0, block.nbytes)
            del self.blocks[number]
            self.nbytes -= block.nbytes
            vk.vkFreeMemory(self._device, block.raw, vk.NULL)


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
        self._pools: dict[tuple[int, bool], _Blocks] = defaultdict(partial(_Blocks, gpu.raw))

    @property
    def nbytes(self) -> int:
        """The device memory that is held."""
        return sum(pool.nbytes for pool in self._pools.values())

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
        if nbytes >= _DEDICATED or (place := pool.gaps.take(nbytes, alignment)) is None:
            grown = min(max(_SMALLEST_BLOCK, 2 * nbytes, pool.nbytes), _LARGEST_BLOCK)
            place = pool.add(self._new_block(nbytes if nbytes >= _DEDICATED else grown, memory_type, what), nbytes)
        block, offset = pool.blocks[place[0]], place[1]
        handle = Handle(self.gpu, block.raw, partial(pool.free, *place, nbytes))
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
        return _Block(out[0], nbytes, address(mapped[0]), bool(flags & _COHERENT))
