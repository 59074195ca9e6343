"""Makes a device as unforgiving as Vulkan allows: new memory holds rubbish, and a frame runs only once awaited."""

import ctypes
from contextlib import contextmanager

from rendergraph.vk.api import struct, vk
from rendergraph.vk.memory import Allocator

RUBBISH = 0x5B


@contextmanager
def harsh(device, monkeypatch):
    gpu, allocate, submit, wait = device._gpu, Allocator._allocate, vk.vkQueueSubmit, vk.vkWaitSemaphores
    gate = gpu.create("Semaphore", "the gate", pNext=struct("SemaphoreTypeCreateInfo", semaphoreType=1))
    opened = 0

    def open_to(serial):
        nonlocal opened
        if serial > opened:
            opened = serial
            vk.vkSignalSemaphore(gpu.raw, struct("SemaphoreSignalInfo", semaphore=gate.raw, value=serial))

    def allocate_rubbish(*arguments):
        memory = allocate(*arguments)
        if memory.address:
            ctypes.memset(memory.address, RUBBISH, memory.nbytes)
        return memory

    def submit_behind_the_gate(queue, count, info, fence):
        timeline = vk.ffi.cast("VkTimelineSemaphoreSubmitInfo*", info.pNext)
        waits = range(info.waitSemaphoreCount)
        values = struct(
            "TimelineSemaphoreSubmitInfo",
            waitSemaphoreValueCount=1 + len(waits),
            pWaitSemaphoreValues=[gpu.queue.submitted, *(timeline.pWaitSemaphoreValues[at] for at in waits)],
            signalSemaphoreValueCount=timeline.signalSemaphoreValueCount,
            pSignalSemaphoreValues=timeline.pSignalSemaphoreValues,
        )
        kept = ("commandBufferCount", "pCommandBuffers", "signalSemaphoreCount", "pSignalSemaphores")
        gated = struct(
            "SubmitInfo",
            pNext=values,
            waitSemaphoreCount=1 + len(waits),
            pWaitSemaphores=[gate.raw, *(info.pWaitSemaphores[at] for at in waits)],
            pWaitDstStageMask=[vk.PIPELINE_STAGE_ALL_COMMANDS_BIT, *(info.pWaitDstStageMask[at] for at in waits)],
            **{name: getattr(info, name) for name in kept},
        )
        assert count == 1 and queue in (gpu.queue.raw, gpu.compute and gpu.compute.raw)
        return submit(queue, 1, gated, fence)

    def open_and_wait(raw, info, timeout):
        open_to(info.pValues[0])
        return wait(raw, info, timeout)

    with monkeypatch.context() as patch:
        patch.setattr(Allocator, "_allocate", allocate_rubbish)
        patch.setattr(vk, "vkQueueSubmit", submit_behind_the_gate)
        patch.setattr(vk, "vkWaitSemaphores", open_and_wait)
        patch.setattr(vk, "vkGetQueryPoolResults", lambda *_: 0)  # in which lavapipe waits for every frame
        try:
            yield
        finally:
            open_to(gpu.queue.submitted)
            gpu.queue.wait(gpu.queue.submitted)
