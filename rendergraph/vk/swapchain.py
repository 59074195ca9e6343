"""A window's surface and swapchain. Frames are rendered offscreen and copied here without a change of encoding."""

from contextlib import suppress
from functools import partial
from typing import NamedTuple

from rendergraph.core.checks import Size
from rendergraph.core.errors import DeviceError
from rendergraph.core.native import NativeWindow
from rendergraph.vk import swiftshader
from rendergraph.vk.api import Raw, call_noting, check, listed, struct, vk
from rendergraph.vk.commands import Region
from rendergraph.vk.gpu import Handle
from rendergraph.vk.memory import Allocator
from rendergraph.vk.pipelines import Pipelines
from rendergraph.vk.presenter import Presentation
from rendergraph.vk.surface_settings import SurfaceSettings, choose_settings
from rendergraph.vk.surfaces import metal_layer, open_surface
from rendergraph.vk.wayland import FrameCallbacks
from rendergraph.vk.window_copies import WindowDraw, WindowImage, record_blit

_PATIENCE = 100_000_000  # nanoseconds to wait for an image; a hidden window may never give one


class _Taken(NamedTuple):
    """An image on its way to the window."""

    image: int
    turn: int  # which semaphore its acquisition signals
    outcome: list[int]  # of presenting it, once that is done


class Swapchain:
    is_lost = False

    def __init__(self, allocator: Allocator, pipelines: Pipelines, native: NativeWindow) -> None:
        self._allocator, self._pipelines, self._gpu, self._native = allocator, pipelines, allocator.gpu, native
        self._chain: Handle | None = None
        self._built_for: object = None
        self._images: list[WindowImage] = []
        self._draw: WindowDraw | None = None
        self._copies: dict[tuple[int, Region], Handle] = {}
        self._acquires: list[tuple[int, Handle]] = []  # each with the submission that last waited on it
        self._turn = 0
        self._image = vk.ffi.new("uint32_t*")
        self._outcome: list[int] = []  # of acquiring that image. If its frame fails, the next one takes it.
        self._submitted: _Taken | None = None
        self._is_suboptimal = False
        self._no_better: bytes | None = None  # the capabilities for which a new swapchain has been tried
        self._surface = open_surface(self._gpu, native)
        self._callbacks = FrameCallbacks(native) if native.system == "wayland" and native.vsync else None

    def acquire(self, source: Region, size: Size) -> Presentation | None:
        self.present()  # a frame that was interrupted after its submission
        if not (self._holds_image or self._take_image(size, source.image.format.srgb)):
            return None
        index = self._image[0]
        if (index, source) not in self._copies:
            if len(self._copies) > 8 * len(self._images):
                self._copies.clear()
            record = self._draw.record if self._draw else partial(record_blit, self._allocator, self._pipelines)
            self._copies[index, source] = record(source, self._images[index])
        self._taken = _Taken(index, self._turn, [])
        acquired, rendered = self._acquires[self._turn][1].raw, self._rendered[index].raw
        return Presentation(self._copies[index, source].raw, [(acquired, 0)], [(rendered, 0)])

    @property
    def _holds_image(self) -> bool:
        return bool(self._outcome) and self._outcome[0] in (vk.SUCCESS, vk.SUBOPTIMAL_KHR)

    def _take_image(self, size: Size, srgb: bool) -> bool:
        gpu = self._gpu
        if self._is_suboptimal:
            self._reconsider()
        for _attempt in range(2):
            # Not every driver reports a resize, so the window's own size counts too.
            if self._built_for != (size, srgb) and not self._build(size, srgb):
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

    def _reconsider(self) -> None:
        """Some surfaces call every swapchain suboptimal. They get one new one, and another only when they change."""
        capabilities = bytes(vk.ffi.buffer(self._capabilities()))
        if capabilities != self._no_better:
            self._built_for, self._no_better = None, capabilities
        self._is_suboptimal = False

    def submitted(self, serial: int) -> None:
        taken = self._taken
        self._outcome, self._submitted = [], taken
        self._acquires[taken.turn] = serial, self._acquires[taken.turn][1]
        self._turn = (taken.turn + 1) % len(self._acquires)

    def present(self) -> None:
        taken, gpu = self._submitted, self._gpu
        if not (taken and self._chain):
            return
        info = struct(
            "PresentInfoKHR",
            waitSemaphoreCount=1,
            pWaitSemaphores=[self._rendered[taken.image].raw],
            swapchainCount=1,
            pSwapchains=[self._chain.raw],
            pImageIndices=[taken.image],
        )
        if not taken.outcome:
            if gpu.adapter.properties.deviceType == vk.PHYSICAL_DEVICE_TYPE_CPU:
                gpu.queue.wait(self._acquires[taken.turn][0])  # or the driver would, out of Ctrl-C's reach
            if self._callbacks:
                self._callbacks.wait()
                self._callbacks.request()
            call_noting(taken.outcome, vk.vkQueuePresentKHR, gpu.queue.raw, info)
        self._submitted = None
        self._note(taken.outcome[0], "show a frame")

    def _note(self, result: int, doing: str) -> None:
        if result == vk.SUBOPTIMAL_KHR:
            self._is_suboptimal = True
        elif result < 0:  # only a new swapchain gets its image back
            self._built_for, self._no_better = None, None
        if result == vk.ERROR_SURFACE_LOST_KHR:
            self.is_lost = True
        elif result != vk.ERROR_OUT_OF_DATE_KHR:
            self._gpu.queue.check(result, doing)

    def _capabilities(self) -> Raw:
        can = struct("SurfaceCapabilitiesKHR")
        result = vk.vkGetPhysicalDeviceSurfaceCapabilitiesKHR(self._gpu.adapter.raw, self._surface.raw, can)
        self.is_lost = self.is_lost or result == vk.ERROR_SURFACE_LOST_KHR
        check(result, "query the window")
        return can

    def _settings(self, size: Size, srgb: bool) -> SurfaceSettings | None:
        can, adapter = self._capabilities(), self._gpu.adapter.raw
        arguments = adapter, self._surface.raw
        offered = listed(vk.vkGetPhysicalDeviceSurfaceFormatsKHR, "VkSurfaceFormatKHR", *arguments)
        formats = [each.format for each in offered if each.colorSpace == vk.COLOR_SPACE_SRGB_NONLINEAR_KHR]
        modes = list(listed(vk.vkGetPhysicalDeviceSurfacePresentModesKHR, "VkPresentModeKHR", *arguments))
        unlimited = vk.PRESENT_MODE_MAILBOX_KHR, vk.PRESENT_MODE_IMMEDIATE_KHR
        wanted = [mode for mode in unlimited if mode in modes] if self._callbacks or not self._native.vsync else []
        return choose_settings(
            can, formats, [each for each in formats if _takes_blits(adapter, each)], wanted, size, srgb
        )

    def _build(self, size: Size, srgb: bool) -> bool:
        gpu = self._gpu
        self._release_chain()  # first, since it waits, and the window may go on changing meanwhile
        if self._native.system == "cocoa":
            metal_layer(self._native.window)  # it may have moved to a display of another density
        if (settings := self._settings(size, srgb)) is None:
            return False
        self._chain = gpu.create(
            "SwapchainKHR",
            "the swapchain",
            needs=self._surface,
            surface=self._surface.raw,
            minImageCount=settings.images,
            imageFormat=settings.format,
            imageExtent=settings.extent,
            imageArrayLayers=1,
            imageUsage=settings.usage,
            preTransform=settings.transform,
            compositeAlpha=settings.composite_alpha,
            presentMode=settings.present_mode,
            clipped=True,
        )
        if swiftshader.races_the_x_server(gpu):
            self._capabilities()  # which waits for the server's answer
        images = listed(vk.vkGetSwapchainImagesKHR, "VkImage", gpu.raw, self._chain.raw)
        self._images = [WindowImage(gpu, raw, settings) for raw in images]
        if settings.usage == vk.IMAGE_USAGE_COLOR_ATTACHMENT_BIT:
            self._draw = WindowDraw(self._allocator, self._pipelines, settings, srgb)
        # The presentation engine holds a semaphore until its image comes round again, so each image has its own.
        self._rendered = [gpu.create("Semaphore", "frame rendered") for _ in self._images]
        self._acquires = [(0, gpu.create("Semaphore", "image acquired")) for _ in range(len(self._images) + 1)]
        self._built_for = size, srgb
        return True

    def _release_chain(self, *, closing: bool = False) -> None:
        gpu = self._gpu
        if self._chain and not gpu.unusable:
            with suppress(DeviceError):  # the next submission reports a loss; the swapchain must go regardless
                # Presentation is not on the timeline. No Ctrl-C ends the wait for it, so frames must have finished.
                if gpu.settle() if closing else gpu.queue.wait(gpu.queue.submitted):
                    vk.vkQueueWaitIdle(gpu.queue.raw)
        self._built_for, self._rendered, self._acquires, self._draw = None, [], [], None
        self._outcome, self._submitted, self._turn, self._is_suboptimal = [], None, 0, False
        self._copies.clear()
        for image in self._images:
            image.release()
        self._images = []
        if self._chain:
            self._chain.release()
            self._chain = None
        gpu.collect()

    def close(self) -> None:
        """At once, because the surface must go before its window does."""
        self._release_chain(closing=True)
        if self._callbacks and not self._gpu.is_inherited:
            self._callbacks.close()
        self._surface.release()
        self._gpu.collect()


def _takes_blits(adapter: Raw, format: int) -> bool:
    vk.vkGetPhysicalDeviceFormatProperties(adapter, format, properties := struct("FormatProperties"))
    return bool(properties.optimalTilingFeatures & vk.FORMAT_FEATURE_BLIT_DST_BIT)
