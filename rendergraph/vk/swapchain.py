"""A window's surface and swapchain. Frames are rendered offscreen and copied here without a change of encoding."""

from contextlib import suppress
from functools import partial
from typing import NamedTuple

from rendergraph.core.checks import Size
from rendergraph.core.errors import DeviceError
from rendergraph.core.specs import Part
from rendergraph.core.synchronisation import Layout, MemoryAccess, PipelineStage
from rendergraph.vk.api import Raw, call_noting, check, listed, struct, vk
from rendergraph.vk.commands import Commands, Region, transition
from rendergraph.vk.gpu import Gpu, Handle
from rendergraph.vk.images import COLOR

_PATIENCE = 100_000_000  # nanoseconds to wait for an image; a hidden window may never give one


class Presentation(NamedTuple):
    """What a submission needs in order to show its frame."""

    image: int
    commands: Raw
    acquired: Raw
    rendered: Raw
    turn: int  # which semaphore `acquired` is
    outcome: list[int]  # of presenting it, once that is done


class Swapchain:
    def __init__(self, gpu: Gpu, surface: int, vsync: bool) -> None:
        self._gpu, self._vsync = gpu, vsync
        raw = vk.ffi.cast("VkSurfaceKHR", surface)
        self._surface = Handle(gpu, raw, partial(vk.vkDestroySurfaceKHR, gpu.instance.raw, raw, vk.NULL))
        self._chain: Handle | None = None
        self._built_for: object = None
        self._copies: dict[tuple[int, Region], Handle] = {}
        self._acquires: list[tuple[int, Handle]] = []  # each with the submission that last waited on it
        self._turn = 0
        self._image = vk.ffi.new("uint32_t*")
        self._outcome: list[int] = []  # of acquiring that image. If its frame fails, the next one takes it.
        self._submitted: Presentation | None = None
        supported = vk.ffi.new("VkBool32*")
        vk.vkGetPhysicalDeviceSurfaceSupportKHR(gpu.adapter.raw, gpu.adapter.graphics_family, raw, supported)
        if not supported[0] or "VK_KHR_swapchain" not in gpu.extensions:
            self.close()
            raise DeviceError(f"{gpu.adapter.info.name} cannot show this window. Choose another device, or a size.")

    def acquire(self, source: Region, size: Size) -> Presentation | None:
        """None means that this frame cannot be shown. Otherwise `submitted` and `present` follow."""
        self.present()  # a frame that was interrupted after its submission
        if not (self._holds_image or self._take_image(source, size)):
            return None
        index = self._image[0]
        if (index, source) not in self._copies:
            if len(self._copies) > 8 * len(self._images):
                self._copies.clear()
            self._copies[index, source] = self._record_copy(source, self._images[index])
        semaphores = self._acquires[self._turn][1].raw, self._rendered[index].raw
        return Presentation(index, self._copies[index, source].raw, *semaphores, self._turn, [])

    @property
    def _holds_image(self) -> bool:
        return bool(self._outcome) and self._outcome[0] in (vk.SUCCESS, vk.SUBOPTIMAL_KHR)

    def _take_image(self, source: Region, size: Size) -> bool:
        gpu = self._gpu
        for _attempt in range(2):
            # Not every driver reports a resize, so the window's own size counts too.
            if self._built_for != (size, source.image.format.srgb) and not self._build(size, source.image.format.srgb):
                return False
            assert self._chain
            serial, semaphore = self._acquires[self._turn]
            gpu.queue.wait(serial)
            self._outcome = []
            arguments = gpu.raw, self._chain.raw, _PATIENCE, semaphore.raw, vk.NULL, self._image
            call_noting(self._outcome, vk.vkAcquireNextImageKHR, *arguments)
            self._note(self._outcome[0], "get the window's next image")
            if self._outcome[0] != vk.ERROR_OUT_OF_DATE_KHR:
                break
        return self._holds_image

    def submitted(self, shown: Presentation, serial: int) -> None:
        self._outcome, self._submitted = [], shown
        self._acquires[shown.turn] = serial, self._acquires[shown.turn][1]
        self._turn = (shown.turn + 1) % len(self._acquires)

    def present(self) -> None:
        shown = self._submitted
        if not (shown and self._chain):
            return
        info = struct(
            "PresentInfoKHR",
            waitSemaphoreCount=1,
            pWaitSemaphores=[shown.rendered],
            swapchainCount=1,
            pSwapchains=[self._chain.raw],
            pImageIndices=[shown.image],
        )
        if not shown.outcome:
            call_noting(shown.outcome, vk.vkQueuePresentKHR, self._gpu.queue.raw, info)
        self._submitted = None
        self._note(shown.outcome[0], "show a frame")

    def _note(self, result: int, doing: str) -> None:
        if result < 0 or result == vk.SUBOPTIMAL_KHR:  # after a failure, only a new swapchain gets its image back
            self._built_for = None
        if result != vk.ERROR_OUT_OF_DATE_KHR:
            self._gpu.queue.check(result, doing)

    def _build(self, size: Size, srgb: bool) -> bool:
        gpu, arguments = self._gpu, (self._gpu.adapter.raw, self._surface.raw)
        can = struct("SurfaceCapabilitiesKHR")
        check(vk.vkGetPhysicalDeviceSurfaceCapabilitiesKHR(*arguments, can), "query the window")
        low, high = can.minImageExtent, can.maxImageExtent  # both are the current extent, where the system sets one
        extent = min(max(size[0], low.width), high.width), min(max(size[1], low.height), high.height)
        if 0 in extent:
            return False
        offered = listed(vk.vkGetPhysicalDeviceSurfaceFormatsKHR, "VkSurfaceFormatKHR", *arguments)
        wanted = [getattr(vk, f"FORMAT_{order}_{'SRGB' if srgb else 'UNORM'}") for order in ("B8G8R8A8", "R8G8B8A8")]
        format = next((each.format for each in offered if each.format in wanted and each.colorSpace == 0), None)
        if format is None:
            raise DeviceError(f"The window has no 8-bit {'sRGB' if srgb else 'linear'} format. Change the output's.")
        modes = list(listed(vk.vkGetPhysicalDeviceSurfacePresentModesKHR, "VkPresentModeKHR", *arguments))
        unlimited = [mode for mode in (vk.PRESENT_MODE_MAILBOX_KHR, vk.PRESENT_MODE_IMMEDIATE_KHR) if mode in modes]
        self._release_chain()
        self._chain = gpu.create(
            "SwapchainKHR",
            "the swapchain",
            needs=self._surface,
            surface=self._surface.raw,
            minImageCount=min(can.minImageCount + 1, can.maxImageCount or 99),
            imageFormat=format,
            imageExtent=extent,
            imageArrayLayers=1,
            imageUsage=vk.IMAGE_USAGE_TRANSFER_DST_BIT,
            preTransform=can.currentTransform,
            compositeAlpha=can.supportedCompositeAlpha & -can.supportedCompositeAlpha,
            presentMode=unlimited[0] if unlimited and not self._vsync else vk.PRESENT_MODE_FIFO_KHR,
            clipped=True,
        )
        self._images = list(listed(vk.vkGetSwapchainImagesKHR, "VkImage", gpu.raw, self._chain.raw))
        # The presentation engine holds a semaphore until its image comes round again, so each image has its own.
        self._rendered = [gpu.create("Semaphore", "frame rendered") for _ in self._images]
        self._acquires = [(0, gpu.create("Semaphore", "image acquired")) for _ in range(len(self._images) + 1)]
        self._extent, self._built_for = extent, (size, srgb)
        return True

    def _record_copy(self, source: Region, image: Raw) -> Handle:
        commands, whole, target = Commands(self._gpu, "present", shared=True), Part(0, 1, 0, 1), Layout.TRANSFER_TARGET
        writing = PipelineStage.TRANSFER, MemoryAccess.TRANSFER_WRITE
        commands.barrier(images=[transition(image, COLOR, whole, 0, target, (PipelineStage.TRANSFER, 0, *writing))])
        commands.blit(source, image, target, (COLOR, 0, 0, 1), (*self._extent, 1), flip=source.image.spec.bottom_up)
        shown = vk.IMAGE_LAYOUT_PRESENT_SRC_KHR
        commands.barrier(
            images=[transition(image, COLOR, whole, target, shown, (*writing, PipelineStage.ALL_COMMANDS, 0))]
        )
        return commands.end(source)

    def _release_chain(self) -> None:
        """Presentation is not on the timeline, so this is the one place that waits for the queue itself."""
        if not self._gpu.unusable:
            vk.vkQueueWaitIdle(self._gpu.queue.raw)
            with suppress(DeviceError):  # the next submission reports a loss; the swapchain must go regardless
                self._gpu.queue.wait(self._gpu.queue.submitted)
        self._built_for, self._rendered, self._acquires = None, [], []
        self._outcome, self._submitted, self._turn = [], None, 0
        self._copies.clear()
        if self._chain:
            self._chain.release()
            self._chain = None
        self._gpu.collect()

    def close(self) -> None:
        """At once, because the surface must go before its window does."""
        self._release_chain()
        self._surface.release()
        self._gpu.collect()
