"""The logical device, and the lifetime of everything made from it.

An object lives for as long as Python refers to its `Handle`, and is destroyed once the GPU is done with it.
"""

import atexit
import operator
import os
import threading
import weakref
from collections import deque
from collections.abc import Callable
from contextlib import AbstractContextManager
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
    """Owns one Vulkan object. `needs` are the objects that must outlive it.

    It has no `__del__`, in which Ctrl-C would be swallowed and the object lost: its end is noted by a callback in C.
    """

    __slots__ = ("__weakref__", "_gpu", "_reference", "needs", "raw")

    def __init__(self, gpu: "Gpu", raw: Raw, destroy: Callable[[], object], needs: object = None) -> None:
        self.raw, self.needs, self._gpu = raw, needs, gpu
        self._reference = weakref.ref(self, gpu.dropped.append)
        gpu.destroyers[self._reference] = partial(next, map(operator.call, [destroy]), None)  # which runs it once only

    def release(self) -> None:
        self._gpu.drop(self._reference)


class Survivor(Protocol):
    """Part of a result, which users may hold after they have closed the device."""

    def leave_device(self) -> None:
        """Let go of every Vulkan object, and keep the content."""


class Gpu:
    def __init__(self, select: int | str | None, validation: bool, meanwhile: AbstractContextManager[None]) -> None:
        """`meanwhile` surrounds the one slow call."""
        refuse_if_forked()
        self.lock = threading.RLock()
        self.unusable: str | None = None  # why, once it is closed, lost or inherited by a fork
        self.destroyers: dict[weakref.ref[Handle], Callable[[], object]] = {}
        self.dropped: deque[weakref.ref[Handle]] = deque()  # the garbage collector adds to it, at any time
        self.retired: deque[tuple[int, weakref.ref[Handle]]] = deque()  # with the last submission that may use each
        self.survivors: WeakSet[Survivor] = WeakSet()
        self._closed = self._abandoned = False
        self._teardown: list[Callable[[], object]] = []
        self.instance = Instance(validation)
        self._teardown.append(self.instance.destroy)
        try:
            found = adapters(self.instance)
            self.adapter = found[choose([each.info for each in found], select).index]
            self.limits = self.adapter.properties.limits
            self._open(meanwhile)
        except BaseException:
            self._tear_down()
            raise
        _gpus.add(self)

    def _open(self, meanwhile: AbstractContextManager[None]) -> None:
        adapter = self.adapter
        self.extensions = adapter.extensions() & set(_EXTENSIONS) | adapter.offer.extensions
        if "VK_KHR_surface" not in self.instance.extensions:
            self.extensions.discard("VK_KHR_swapchain")
        offered = {
            "graphics": adapter.graphics_family,
            "compute": adapter.compute_family,
            "transfer": adapter.transfer_family,
        }
        families = {purpose: family for purpose, family in offered.items() if family is not None}
        self.families = list(families.values())
        self.pass_families = [family for purpose, family in families.items() if purpose != "transfer"]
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
        create = vk.vkCreateDevice
        with meanwhile:
            check(create(adapter.raw, info, vk.NULL, out), f"open {adapter.info.name}")
            self.raw = out[0]
            self._teardown.append(partial(vk.vkDestroyDevice, self.raw, vk.NULL))
        self.functions = DeviceFunctions(self.raw)
        made = {purpose: Queue(self.raw, each, self._teardown.append, self.lose) for purpose, each in families.items()}
        self.queue, self.compute, self.transfer = made["graphics"], made.get("compute"), made.get("transfer")
        self._set_name = self.instance.can_name and self.instance.function("vkSetDebugUtilsObjectNameEXT")
        self.name("Device", self.raw, adapter.info.name)
        for purpose, queue in made.items():
            for kind, raw in {"Queue": queue.raw, "CommandPool": queue.pool, "Semaphore": queue.timeline}.items():
                self.name(kind, raw, f"{purpose} queue")
            self.name("Semaphore", queue.baton, f"{purpose} queue, within a frame")

    def create(self, kind: str, name: str, /, *, needs: object = None, **fields: object) -> Handle:
        """vkCreate<kind> from the fields of its create info."""
        base = kind.removesuffix("KHR")
        info = struct(f"{base}CreateInfo{kind[len(base) :]}", **fields)
        create = partial(getattr(self._owner(kind), "vkCreate" + kind), self.raw, info, vk.NULL)
        return self.make(kind, name, create, f"create {name}", needs)

    def make(self, kind: str, name: str, create: Callable[[Raw], int], doing: str, needs: object = None) -> Handle:
        """`create` writes the object to a pointer. Its owner is there first, so that no exception can come between."""
        out = vk.ffi.new(f"Vk{kind}[1]")
        handle = Handle(self, None, destroyer(getattr(self._owner(kind), "vkDestroy" + kind), self.raw, out), needs)
        try:
            if (result := create(out)) < 0:
                out[0] = vk.NULL
                check(result, doing)
            handle.raw = out[0]
            self.name(kind, out[0], name)
        except BaseException:
            handle.release()
            raise
        return handle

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

    def on_teardown(self, action: Callable[[], object]) -> None:
        self._teardown.append(action)

    @property
    def live(self) -> int:
        return len(self.destroyers)

    def drop(self, reference: weakref.ref[Handle]) -> None:
        self.dropped.append(reference)
        if self._closed:
            self.collect()

    def collect(self) -> None:
        """Destroy what was dropped and is no longer in flight. Each step can be done again after an exception."""
        with self.lock:
            if self._abandoned:
                return
            done = self.queue.submitted if self.unusable else self.queue.poll()
            while self.dropped or (self.retired and self.retired[0][0] <= done):
                if self.dropped:
                    self.retired.append((self.queue.submitted, self.dropped[0]))
                    self.dropped.popleft()
                else:
                    self._destroy_oldest()
            if self._closed and not self.destroyers:
                self._tear_down()

    def _destroy_oldest(self) -> None:
        oldest = self.retired[0]
        if destroy := self.destroyers.get(oldest[1]):
            destroy()
            self.destroyers.pop(oldest[1], None)
        if self.retired and self.retired[0] is oldest:  # on a closed device, the garbage collector may have been here
            self.retired.popleft()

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
                for reference in list(self.destroyers):
                    if handle := reference():
                        weakref.finalize(handle, self.drop, reference).atexit = False

    def _tear_down(self) -> None:
        while self._teardown:
            self._teardown.pop()()

    def lose(self, error: DeviceError) -> None:
        self.unusable = str(error)
        vk.vkDeviceWaitIdle(self.raw)  # it returns even now, and after it everything may be destroyed


def destroyer(function: Callable[..., object], device: Raw, out: Raw) -> Callable[[], object]:
    """Destroys, once and with no Python in between, what the array `out` holds by then, if anything."""
    return partial(next, map(function, [device], filter(None, out), [vk.NULL]), None)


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
