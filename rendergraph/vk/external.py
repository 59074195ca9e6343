"""Memory and semaphores that Vulkan exports and CUDA imports."""

import weakref
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from rendergraph.core.errors import DeviceError
from rendergraph.tensors.arrays import CudaArray
from rendergraph.tensors.driver import Cuda, Raw, call, cu, cuda_with
from rendergraph.vk.api import check, struct, vk
from rendergraph.vk.buffers import Buffer
from rendergraph.vk.commands import EVERYTHING, WHOLE_SIZE, Commands
from rendergraph.vk.gpu import EXPORT_EXTENSIONS, Gpu, Handle, destroyer
from rendergraph.vk.memory import Allocation, Allocator

_Imports = list[tuple[str, Any]]  # CUDA's objects, each with the function that destroys it

_NVIDIA = 0x10DE
_OPAQUE_FD = 1
_OUTSIDE_VULKAN = 2**32 - 2  # as a queue family


def cuda_of(gpu: Gpu) -> Cuda | None:
    """The same GPU in CUDA, if it can share memory with it."""
    if gpu.adapter.properties.vendorID != _NVIDIA or not gpu.extensions >= EXPORT_EXTENSIONS:
        return None
    return cuda_with(gpu.adapter.uuid)


def _export(gpu: Gpu, kind: str, raw: Raw) -> int:
    """A file descriptor, which CUDA takes over when it imports it."""
    out, info = vk.ffi.new("int*"), struct(f"{kind}GetFdInfoKHR", handleType=_OPAQUE_FD, **{kind.lower(): raw})
    check(getattr(gpu.functions, f"vkGet{kind}FdKHR")(gpu.raw, info, out), "share with CUDA")
    return int(out[0])


def _release(cuda: Cuda, imports: _Imports, destroy: Callable[[], object]) -> None:
    """Vulkan is done with it by now, but any CUDA stream may not be."""
    try:
        with cuda:
            cuda.wait()
            while imports:
                call(*imports.pop())
    except DeviceError:  # a broken context uses nothing any more
        pass
    destroy()


def _shared_handle(gpu: Gpu, raw: Raw, release: Callable[[], None]) -> Handle:
    """If Ctrl-C ends the wait for CUDA, the next collection takes it up again."""

    def destroy() -> None:
        try:
            release()
        except KeyboardInterrupt:
            _shared_handle(gpu, raw, release)
            raise

    return Handle(gpu, raw, destroy)


def _leave_to_cuda(owner: object, cuda: Cuda, imports: _Imports) -> None:
    """An import is a reference of its own to the memory or semaphore, so it may last for as long as `owner` does."""
    weakref.finalize(owner, _release, cuda, imports[:], lambda: None).atexit = False
    imports.clear()


class SharedBuffer(Buffer):
    """A buffer in device memory, which CUDA sees at `pointer`."""

    def __init__(self, allocator: Allocator, cuda: Cuda, nbytes: int) -> None:
        gpu, name = allocator.gpu, "memory shared with CUDA"
        super().__init__(gpu, nbytes, name, chain=struct("ExternalMemoryBufferCreateInfo", handleTypes=_OPAQUE_FD))
        needs, out = self.requirements(), vk.ffi.new("VkDeviceMemory[1]")
        dedicated = struct("MemoryDedicatedAllocateInfo", buffer=self.raw)
        info = struct(
            "MemoryAllocateInfo",
            pNext=struct("ExportMemoryAllocateInfo", pNext=dedicated, handleTypes=_OPAQUE_FD),
            allocationSize=needs.size,
            memoryTypeIndex=allocator.types_for(needs.memoryTypeBits, "device")[0],
        )
        check(vk.vkAllocateMemory(gpu.raw, info, vk.NULL, out), f"allocate {nbytes:,} bytes of {name}")
        imports: _Imports = []
        free = partial(_release, cuda, imports, destroyer(vk.vkFreeMemory, gpu.raw, out))
        self.bind(Allocation(_shared_handle(gpu, out[0], free), 0, needs.size, 0, True), 0)

        memory, span = cu.CUDA_EXTERNAL_MEMORY_HANDLE_DESC(), cu.CUDA_EXTERNAL_MEMORY_BUFFER_DESC()
        memory.type = cu.CUexternalMemoryHandleType.CU_EXTERNAL_MEMORY_HANDLE_TYPE_OPAQUE_FD
        memory.handle.fd, memory.flags = _export(gpu, "Memory", out[0]), cu.CUDA_EXTERNAL_MEMORY_DEDICATED
        memory.size = span.size = needs.size
        with cuda:
            imports.append(("cuDestroyExternalMemory", call("cuImportExternalMemory", memory)))
            imports.append(("cuMemFree", call("cuExternalMemoryGetMappedBuffer", imports[0][1], span)))
        self.cuda, self.pointer, self._imports = cuda, int(imports[1][1]), imports
        gpu.survivors.add(self)

    def leave_device(self) -> None:
        _leave_to_cuda(self, self.cuda, self._imports)
        self.release()

    def seen_by_cuda(self, owner: object, ready: Any = None) -> CudaArray:
        return CudaArray(self.cuda, self.pointer, (self.nbytes,), np.dtype(np.uint8), owner, ready)

    def give_to_cuda(self, commands: Commands) -> None:
        self._hand_over(commands, self.gpu.families[0], _OUTSIDE_VULKAN)

    def take_from_cuda(self, commands: Commands) -> None:
        self._hand_over(commands, _OUTSIDE_VULKAN, self.gpu.families[0])

    def _hand_over(self, commands: Commands, giver: int, taker: int) -> None:
        scopes = dict(zip(("srcStageMask", "srcAccessMask", "dstStageMask", "dstAccessMask"), EVERYTHING, strict=True))
        families = {"srcQueueFamilyIndex": giver, "dstQueueFamilyIndex": taker}
        barrier = struct("BufferMemoryBarrier2", buffer=self.raw, size=WHOLE_SIZE, **families, **scopes)
        info = struct("DependencyInfo", bufferMemoryBarrierCount=1, pBufferMemoryBarriers=[barrier])
        vk.vkCmdPipelineBarrier2(commands.raw, info)


class SharedTimeline:
    """A semaphore that one side counts up and the other waits for. `value` is the last that was promised."""

    def __init__(self, gpu: Gpu, cuda: Cuda) -> None:
        timeline, out = struct("SemaphoreTypeCreateInfo", semaphoreType=1), vk.ffi.new("VkSemaphore[1]")
        exported = struct("ExportSemaphoreCreateInfo", pNext=timeline, handleTypes=_OPAQUE_FD)
        check(vk.vkCreateSemaphore(gpu.raw, struct("SemaphoreCreateInfo", pNext=exported), vk.NULL, out), "meet CUDA")
        self.raw, self.value, self._cuda = out[0], 0, cuda
        imports: _Imports = []
        destroy = destroyer(vk.vkDestroySemaphore, gpu.raw, out)
        self._handle = _shared_handle(gpu, self.raw, partial(_release, cuda, imports, destroy))

        described = cu.CUDA_EXTERNAL_SEMAPHORE_HANDLE_DESC()
        described.type = cu.CUexternalSemaphoreHandleType.CU_EXTERNAL_SEMAPHORE_HANDLE_TYPE_TIMELINE_SEMAPHORE_FD
        described.handle.fd = _export(gpu, "Semaphore", self.raw)
        with cuda:
            self._imported = call("cuImportExternalSemaphore", described)
        imports.append(("cuDestroyExternalSemaphore", self._imported))
        self._imports = imports
        gpu.survivors.add(self)

    def leave_device(self) -> None:
        _leave_to_cuda(self, self._cuda, self._imports)
        self._handle.release()

    def wait_in_cuda(self, value: int, stream: int) -> None:
        wait = cu.CUDA_EXTERNAL_SEMAPHORE_WAIT_PARAMS()
        wait.params.fence.value = value
        call("cuWaitExternalSemaphoresAsync", [self._imported], [wait], 1, stream)

    def signal_from_cuda(self) -> None:
        signal = cu.CUDA_EXTERNAL_SEMAPHORE_SIGNAL_PARAMS()
        signal.params.fence.value = self.value + 1
        with self._cuda as cuda:
            call("cuSignalExternalSemaphoresAsync", [self._imported], [signal], 1, cuda.stream)
        self.value += 1
