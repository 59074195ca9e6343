"""A small sub-allocator: large blocks, a pool for each memory type and tiling, and big requests on their own."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from itertools import count
from typing import Literal

from rendergraph.core.errors import DeviceError
from rendergraph.core.rounding import round_up
from rendergraph.vk.api import OUT_OF_DEVICE_MEMORY, Raw, VulkanError, address, check, struct, vk
from rendergraph.vk.gaps import Gaps, Place
from rendergraph.vk.gpu import Gpu, Handle, destroyer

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
    free: Callable[[], object]


class _Blocks:
    """Those of one memory type and tiling. A block is freed when the last thing in it is."""

    def __init__(self) -> None:
        self._numbers = count()
        self.blocks: dict[int, _Block] = {}
        self._taken: dict[Place, int] = {}
        self._gaps: Gaps | None = Gaps()  # None while they change, so that after an exception they are found anew

    @property
    def nbytes(self) -> int:
        return sum(block.nbytes for block in self.blocks.values())

    def take(self, nbytes: int, alignment: int) -> Place | None:
        gaps = self._borrow_gaps()
        if place := gaps.take(nbytes, alignment):
            self._taken[place] = nbytes
        self._gaps = gaps
        return place

    def add(self, block: _Block, fill: Callable[[_Block], None], taken: int) -> Place:
        """`fill` gives the block its memory."""
        gaps, number = self._borrow_gaps(), next(self._numbers)
        self.blocks[number] = block
        try:
            fill(block)
        except DeviceError:
            self._remove(number)
            self._gaps = gaps
            raise
        self._taken[number, 0] = taken
        gaps.add(number, taken, block.nbytes)
        self._gaps = gaps
        return number, 0

    def free(self, number: int, offset: int) -> None:
        gaps, block = self._borrow_gaps(), self.blocks[number]
        if gaps.give(number, offset, offset + self._taken.pop((number, offset))) == block.nbytes:
            gaps.remove(number, 0, block.nbytes)
            self._remove(number)
        self._gaps = gaps

    def _remove(self, number: int) -> None:
        self.blocks[number].free()
        del self.blocks[number]

    def _borrow_gaps(self) -> Gaps:
        gaps, self._gaps = self._gaps, None
        if gaps is None:
            gaps, ends = Gaps(), dict[int, int]()
            for (number, start), nbytes in sorted(self._taken.items()):
                gaps.add(number, ends.get(number, 0), start)
                ends[number] = start + nbytes
            for number in self.blocks.keys() - ends.keys():
                self._remove(number)
            for number, end in ends.items():
                gaps.add(number, end, self.blocks[number].nbytes)
        return gaps


def _free_leftovers(pools: dict[tuple[int, bool], _Blocks]) -> None:
    """Blocks with a range that an exception left without an owner."""
    for block in (block for pool in pools.values() for block in pool.blocks.values()):
        block.free()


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
        self._pools: dict[tuple[int, bool], _Blocks] = defaultdict(_Blocks)
        gpu.on_teardown(partial(_free_leftovers, self._pools))
        # How much of the GPU's own memory the host can write across the bus: all of it, 256 MB or none.
        values = self._types[self.types_for(~0, "values")[0]]
        is_across = values.propertyFlags & (_LOCAL | _CACHED) == _LOCAL
        self.aperture: int = self._properties.memoryHeaps[values.heapIndex].size if is_across else 0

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
        if nbytes >= _DEDICATED or (place := pool.take(nbytes, alignment)) is None:
            grown = min(max(_SMALLEST_BLOCK, 2 * nbytes, pool.nbytes), _LARGEST_BLOCK)
            place = pool.add(*self._new_block(nbytes if nbytes >= _DEDICATED else grown, memory_type, what), nbytes)
        block, offset = pool.blocks[place[0]], place[1]
        handle = Handle(self.gpu, block.raw, partial(pool.free, *place))
        return Allocation(handle, offset, nbytes, block.address and block.address + offset, block.coherent)

    def _new_block(self, nbytes: int, memory_type: int, what: str) -> tuple[_Block, Callable[[_Block], None]]:
        device, flags = self.gpu.raw, self._types[memory_type].propertyFlags
        out, mapped = vk.ffi.new("VkDeviceMemory[1]"), vk.ffi.new("void**")

        def fill(block: _Block) -> None:
            addressed = struct("MemoryAllocateFlagsInfo", flags=vk.MEMORY_ALLOCATE_DEVICE_ADDRESS_BIT)
            chain = addressed if "bufferDeviceAddress" in self.gpu.adapter.features else vk.NULL
            info = struct("MemoryAllocateInfo", pNext=chain, allocationSize=nbytes, memoryTypeIndex=memory_type)
            if result := vk.vkAllocateMemory(device, info, vk.NULL, out):
                out[0] = vk.NULL
                check(result, f"allocate {nbytes:,} bytes for {what}")
            if flags & _VISIBLE:
                check(vk.vkMapMemory(device, out[0], 0, nbytes, 0, mapped), f"map the memory of {what}")
            self.gpu.name("DeviceMemory", out[0], f"block of memory type {memory_type}")
            block.raw, block.address = out[0], address(mapped[0])

        return _Block(None, nbytes, 0, bool(flags & _COHERENT), destroyer(vk.vkFreeMemory, device, out)), fill
