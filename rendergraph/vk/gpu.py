"""The logical device, and how objects are made from it."""

import operator
import weakref
from collections.abc import Callable, Collection
from contextlib import AbstractContextManager
from functools import cache, partial

from rendergraph.core.errors import DeviceError
from rendergraph.vk import process
from rendergraph.vk.adapters import adapters, choose
from rendergraph.vk.api import DeviceFunctions, Raw, address, characters, check, plain_struct, struct, vk
from rendergraph.vk.features import spelled
from rendergraph.vk.instance import Instance
from rendergraph.vk.lifetime import Lifetime
from rendergraph.vk.queues import Queue

EXPORT_EXTENSIONS = {"VK_KHR_external_memory_fd", "VK_KHR_external_semaphore_fd"}
IMPORT_EXTENSION = "VK_EXT_external_memory_host"
_EXTENSIONS = ("VK_KHR_swapchain", "VK_KHR_portability_subset", IMPORT_EXTENSION, *EXPORT_EXTENSIONS)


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

    def wait_before_destroying(self) -> None:
        wait, destroy = self._gpu.wait_for_driver, self._gpu.destroyers[self._reference]
        self._gpu.destroyers[self._reference] = lambda: (wait(), destroy())


class Gpu(Lifetime):
    def __init__(
        self, select: int | str | None, validation: bool, rays: bool, meanwhile: AbstractContextManager[None]
    ) -> None:
        """`meanwhile` surrounds the one slow call."""
        process.refuse_if_forked()
        super().__init__()
        self.waiting_kinds: Collection[str] = ()  # the driver makes and destroys these only between submissions
        self.instance = Instance(validation)
        self._teardown.append(self.instance.destroy)
        try:
            found = adapters(self.instance)
            self.adapter = found[choose([each.info for each in found], select).index]
            if not rays:
                self.adapter.leave_out_rays()
            self.limits = self.adapter.properties.limits
            self._open(meanwhile)
        except BaseException:
            self._tear_down()
            raise
        self._teardown.insert(0, partial(process.depart, self))
        process.arrive(self)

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
            if kind in self.waiting_kinds:
                handle.wait_before_destroying()
                self.wait_for_driver()
            if (result := create(out)) < 0:
                out[0] = vk.NULL
                check(result, doing)
            handle.raw = out[0]
            self.name(kind, out[0], name)
        except BaseException:
            handle.release()
            raise
        return handle

    def wait_for_driver(self) -> None:
        """Wait here, where Ctrl-C ends it, in place of in the driver."""
        if not self.unusable:
            self.queue.wait(self.queue.submitted)

    def _owner(self, kind: str) -> object:
        """Of the objects that extensions add, the loader exports functions for swapchains only."""
        return self.functions if kind.endswith("KHR") and kind != "SwapchainKHR" else vk

    def name(self, kind: str, raw: Raw, name: str) -> None:
        """What RenderDoc and the validation layer call the object."""
        if self._set_name:
            named = _object_type(kind), address(raw), characters(name)
            self._set_name(self.raw, plain_struct("DebugUtilsObjectNameInfoEXT", *named))

    def require(self, feature: str, where: str) -> None:
        if feature not in self.adapter.features:
            raise DeviceError(f"{where} needs the feature {spelled(feature)}, {self.adapter.lacks(feature)}")

    def within(self, amount: int, limit: int, what: str) -> None:
        if amount > limit:
            raise DeviceError(f"{what} is {amount:,}, and {self.adapter.info.name} allows at most {limit:,}.")


@cache
def _object_type(kind: str) -> int:
    words = "".join(f"_{c}" if c.isupper() else c for c in kind.replace("KHR", "Khr")).upper()
    return int(getattr(vk, "OBJECT_TYPE" + words))


def destroyer(function: Callable[..., object], device: Raw, out: Raw) -> Callable[[], object]:
    """Destroys, once and with no Python in between, what the array `out` holds by then, if anything."""
    return partial(next, map(function, [device], filter(None, out), [vk.NULL]), None)
