"""The logical device, and the lifetime of everything made from it.

An object lives for as long as Python refers to its `Handle`, and is destroyed once the GPU is done with it.
"""

import atexit
import os
import threading
from collections import deque
from collections.abc import Callable
from functools import partial
from typing import Protocol
from weakref import WeakSet

from rendergraph.core.errors import DeviceError
from rendergraph.vk.adapters import adapters, choose
from rendergraph.vk.api import DeviceFunctions, Raw, address, check, struct, vk
from rendergraph.vk.features import spelled
from rendergraph.vk.instance import Instance
from rendergraph.vk.queues import Queue

EXPORT_EXTENSIONS = {"VK_KHR_external_memory_fd", "VK_KHR_external_semaphore_fd"}
IMPORT_EXTENSION = "VK_EXT_external_memory_host"
_EXTENSIONS = ("VK_KHR_swapchain", "VK_KHR_portability_subset", IMPORT_EXTENSION, *EXPORT_EXTENSIONS)
_FORKED = (
    "This process was forked after a Vulkan device was made, and drivers do not survive that. "
    'Start workers with multiprocessing.get_context("spawn").'
)
_gpus: WeakSet["Gpu"] = WeakSet()
_inherited: list["Gpu"] = []


class Handle:
    """Owns one Vulkan object. `needs` are the objects that must outlive it."""

    __slots__ = ("__weakref__", "_destroy", "_gpu", "needs", "raw")

    def __init__(self, gpu: "Gpu", raw: Raw, destroy: Callable[[], object], needs: object = None) -> None:
        self.raw, self.needs, self._gpu = raw, needs, gpu
        self._destroy: Callable[[], object] | None = destroy
        gpu.live += 1

    def release(self) -> None:
        destroy, self._destroy = self._destroy, None
        if destroy:
            self._gpu.retire(destroy)

    __del__ = release


class Survivor(Protocol):
    """Part of a result, which users may hold after they have closed the device."""

    def leave_device(self) -> None:
        """Let go of every Vulkan object, and keep the content."""


class Gpu:
    def __init__(self, select: int | str | None, validation: bool) -> None:
        refuse_if_forked()
        self.lock = threading.RLock()
        self.unusable: str | None = None  # why, once it is closed, lost or inherited by a fork
        self.live = 0
        self.retired: deque[tuple[int, Callable[[], object]]] = deque()
        self.survivors: WeakSet[Survivor] = WeakSet()
        self._closed = self._abandoned = False
        self._teardown: list[Callable[[], object]] = []
        self.instance = Instance(validation)
        self._teardown.append(self.instance.destroy)
        try:
            found = adapters(self.instance)
            self.adapter = found[choose([each.info for each in found], select).index]
            self.limits = self.adapter.properties.limits
            self._open()
        except BaseException:
            self._tear_down()
            raise
        _gpus.add(self)

    def _open(self) -> None:
        adapter = self.adapter
        self.extensions = adapter.extensions() & set(_EXTENSIONS) | adapter.offer.extensions
        if "VK_KHR_surface" not in self.instance.extensions:
            self.extensions.discard("VK_KHR_swapchain")
        self.families = [each for each in (adapter.graphics_family, adapter.transfer_family) if each is not None]
        queues = [
            struct("DeviceQueueCreateInfo", queueFamilyIndex=each, queueCount=1, pQueuePriorities=[1.0])
            for each in self.families
        ]
        info = struct(
            "DeviceCreateInfo",
            pNext=adapter.offer.chain,
            queueCreateInfoCount=len(queues),
            pQueueCreateInfos=queues,
            enabledExtensionCount=len(self.extensions),
            ppEnabledExtensionNames=sorted(self.extensions),
        )
        out = vk.ffi.new("VkDevice*")
        check(vk.vkCreateDevice(adapter.raw, info, vk.NULL, out), f"open {adapter.info.name}")
        self.raw = out[0]
        self.functions = DeviceFunctions(self.raw)
        self._teardown.append(partial(vk.vkDestroyDevice, self.raw, vk.NULL))
        self.queue, *others = [Queue(self.raw, each, self._teardown.append, self._lose) for each in self.families]
        self.transfer = others[0] if others else None
        self._set_name = self.instance.can_name and self.instance.function("vkSetDebugUtilsObjectNameEXT")
        self.name("Device", self.raw, adapter.info.name)
        for queue, purpose in zip((self.queue, *others), ("graphics", "transfer"), strict=False):
            for kind, raw in {"Queue": queue.raw, "CommandPool": queue.pool, "Semaphore": queue.timeline}.items():
                self.name(kind, raw, f"{purpose} queue")

    def create(self, kind: str, name: str, /, *, needs: object = None, **fields: object) -> Handle:
        """vkCreate<kind> from the fields of its create info."""
        base = kind.removesuffix("KHR")
        out = vk.ffi.new(f"Vk{kind}*")
        info = struct(f"{base}CreateInfo{kind[len(base) :]}", **fields)
        check(getattr(self._owner(kind), "vkCreate" + kind)(self.raw, info, vk.NULL, out), f"create {name}")
        return self.adopt(kind, out[0], name, needs)

    def adopt(self, kind: str, raw: Raw, name: str, needs: object = None) -> Handle:
        self.name(kind, raw, name)
        return Handle(self, raw, partial(getattr(self._owner(kind), "vkDestroy" + kind), self.raw, raw, vk.NULL), needs)

    def _owner(self, kind: str) -> object:
        """Of the objects that extensions add, the loader exports functions for swapchains only."""
        return self.functions if kind.endswith("KHR") and kind != "SwapchainKHR" else vk

    def name(self, kind: str, raw: Raw, name: str) -> None:
        """What RenderDoc and the validation layer call the object."""
        if self._set_name:
            words = "".join(f"_{c}" if c.isupper() else c for c in kind.replace("KHR", "Khr")).upper()
            fields = {"objectType": getattr(vk, "OBJECT_TYPE" + words), "objectHandle": address(raw)}
            self._set_name(self.raw, struct("DebugUtilsObjectNameInfoEXT", pObjectName=name, **fields))

    def require(self, feature: str, where: str) -> None:
        if feature not in self.adapter.features:
            raise DeviceError(f"{where} needs the feature {spelled(feature)}, which {self.adapter.info.name} lacks.")

    def within(self, amount: int, limit: int, what: str) -> None:
        if amount > limit:
            raise DeviceError(f"{what} is {amount:,}, and {self.adapter.info.name} allows at most {limit:,}.")

    def ensure_usable(self) -> None:
        if self.unusable:
            raise DeviceError(self.unusable)

    def retire(self, destroy: Callable[[], object]) -> None:
        """The garbage collector may call this at any point and on any thread, so an open device only takes a note."""
        self.retired.append((self.queue.submitted, destroy))
        if self._closed and not self._abandoned:
            self.collect()

    def collect(self) -> None:
        """Destroy what was dropped and is no longer in flight."""
        with self.lock:
            if self._abandoned:
                return
            done = self.queue.submitted if self.unusable else self.queue.poll()
            while self.retired and self.retired[0][0] <= done:
                self.retired.popleft()[1]()
                self.live -= 1
            if self._closed and not self.live:
                self._tear_down()

    def close(self) -> None:
        """The device goes with the last handle, which is now unless a traceback holds some."""
        with self.lock:
            if not (self._closed or self._abandoned):
                if not vk.vkDeviceWaitIdle(self.raw) and not self.unusable:  # a lost frame must never count as done
                    self.queue.completed = self.queue.submitted
                for survivor in list(self.survivors):
                    survivor.leave_device()
                self._closed, self.unusable = True, self.unusable or "The device is closed. Make a new one."
                self.collect()

    def _tear_down(self) -> None:
        while self._teardown:
            self._teardown.pop()()

    def _lose(self, error: DeviceError) -> None:
        self.unusable = str(error)
        vk.vkDeviceWaitIdle(self.raw)  # it returns even now, and after it everything may be destroyed


def refuse_if_forked() -> None:
    if _inherited:
        raise DeviceError(_FORKED)


def _abandon_after_fork() -> None:
    for gpu in _gpus:
        _inherited.append(gpu)
        gpu._abandoned, gpu.unusable, gpu.lock = True, _FORKED, threading.RLock()


@atexit.register
def _abandon_at_exit() -> None:
    """While the interpreter is taken apart, the loader may go before the last handle does."""
    for gpu in list(_gpus):
        gpu.close()
        gpu._abandoned = True


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_abandon_after_fork)
