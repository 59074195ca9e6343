"""Buffers that results are copied into. What they hold outlives the device, and does not keep it open."""

import mmap
import weakref
from collections.abc import Callable
from contextlib import suppress
from functools import partial

import numpy as np

from rendergraph.core.checks import Array
from rendergraph.core.errors import DeviceError
from rendergraph.core.rounding import round_up
from rendergraph.vk import shared_pages
from rendergraph.vk.api import check, struct, vk
from rendergraph.vk.buffers import Buffer, view_of
from rendergraph.vk.gpu import IMPORT_EXTENSION, Gpu, Handle, destroyer
from rendergraph.vk.memory import Allocation, Allocator

_NAME = "a readback"
_WORTH_IMPORTING = 64 << 10  # bytes; copying fewer takes no longer than making a view of them
_MOST_IMPORTS = 256  # each is one of a device's allocations, of which it may allow 4,096
_HOST_ALLOCATION = 0x80
_USAGE = 0x23  # transfers and storage


class HostBuffer(Buffer):
    """In the driver's memory, which goes with the device: whoever keeps its content must copy it."""

    can_lend = False
    _has_left = False

    def __init__(self, allocator: Allocator, nbytes: int) -> None:
        super().__init__(allocator.gpu, nbytes, _NAME)
        self.allocate(allocator, "readback")
        self._bytes = view_of(self._memory.address, nbytes, self._memory)
        self.gpu.survivors.add(self)

    def content(self, owner: object) -> Array:
        """What the GPU wrote. Where it `can_lend`, the array and any view of it keep `owner` alive."""
        if not self._has_left:
            self.invalidate()
        return self._bytes

    def leave_device(self) -> None:
        self._bytes, self._has_left = self.content(None).copy(), True
        self._handle.release()
        del self._memory  # a view that is being copied from holds it for that long


class ImportedBuffer(HostBuffer):
    """In Python's memory, which the GPU writes directly."""

    can_lend = True
    _owner: weakref.ref[object] | None = None

    def __init__(self, allocator: Allocator, nbytes: int, pages: mmap.mmap) -> None:
        gpu, external = allocator.gpu, struct("ExternalMemoryBufferCreateInfo", handleTypes=_HOST_ALLOCATION)
        Buffer.__init__(self, gpu, nbytes, _NAME, chain=external, usage=_USAGE)
        whole, alignment = np.frombuffer(pages, np.uint8), _alignment(gpu)
        self._bytes = whole[-whole.ctypes.data % alignment :]
        needs, start = self.requirements(), self._bytes.ctypes.data
        size, pointer = round_up(needs.size, alignment), vk.ffi.cast("void*", start)
        takes, out = struct("MemoryHostPointerPropertiesEXT"), vk.ffi.new("VkDeviceMemory[1]")
        check(gpu.functions.vkGetMemoryHostPointerPropertiesEXT(gpu.raw, _HOST_ALLOCATION, pointer, takes), "import")
        coherent_types = allocator.types_for(needs.memoryTypeBits & takes.memoryTypeBits, "staging")
        if not coherent_types or size > len(self._bytes):
            raise DeviceError("The host's memory does not suit a buffer.")
        imported = struct("ImportMemoryHostPointerInfoEXT", handleType=_HOST_ALLOCATION, pHostPointer=pointer)
        info = struct("MemoryAllocateInfo", pNext=imported, allocationSize=size, memoryTypeIndex=coherent_types[0])
        memory = Handle(gpu, None, partial(_free, destroyer(vk.vkFreeMemory, gpu.raw, out), pages))
        if result := vk.vkAllocateMemory(gpu.raw, info, vk.NULL, out):
            out[0] = vk.NULL
            check(result, "import")
        memory.raw = out[0]
        self.bind(Allocation(memory, 0, size, start, True), 0)
        gpu.survivors.add(self)
        shared_pages.lenders.add(self)

    def lent_pages(self) -> tuple[int, int] | None:
        return (self._bytes.ctypes.data, self.nbytes) if self._owner and self._owner() else None

    def content(self, owner: object) -> Array:
        self._owner = weakref.ref(owner)
        return view_of(self._bytes.ctypes.data, self.nbytes, (self._bytes, owner))

    def leave_device(self) -> None:
        self.release()


def host_buffer(allocator: Allocator, nbytes: int) -> HostBuffer:
    gpu = allocator.gpu
    if nbytes > _WORTH_IMPORTING and len(gpu.survivors) < _MOST_IMPORTS and can_import(gpu):
        # Shared pages first: after a fork, private ones may move while the GPU goes on writing the old ones.
        # A driver that follows such moves may take only private ones.
        for access in mmap.ACCESS_WRITE, mmap.ACCESS_COPY:
            with suppress(DeviceError, OSError):
                return ImportedBuffer(allocator, nbytes, mmap.mmap(-1, nbytes + 2 * _alignment(gpu), access=access))
    return HostBuffer(allocator, nbytes)


def can_import(gpu: Gpu) -> bool:
    """The extension does not promise that a buffer can have such memory."""
    if IMPORT_EXTENSION not in gpu.extensions:
        return False
    asked = struct("PhysicalDeviceExternalBufferInfo", usage=_USAGE, handleType=_HOST_ALLOCATION)
    vk.vkGetPhysicalDeviceExternalBufferProperties(gpu.adapter.raw, asked, answer := struct("ExternalBufferProperties"))
    it = answer.externalMemoryProperties
    return bool(
        it.externalMemoryFeatures & vk.EXTERNAL_MEMORY_FEATURE_IMPORTABLE_BIT
        and it.compatibleHandleTypes & _HOST_ALLOCATION
    )


def _alignment(gpu: Gpu) -> int:
    wanted = struct("PhysicalDeviceExternalMemoryHostPropertiesEXT")
    vk.vkGetPhysicalDeviceProperties2(gpu.adapter.raw, struct("PhysicalDeviceProperties2", pNext=wanted))
    return int(wanted.minImportedHostPointerAlignment)


def _free(free: Callable[[], object], pages: mmap.mmap) -> None:
    """It is given `pages` to keep them mapped until now."""
    free()
