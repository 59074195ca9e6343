"""Window systems at their worst. `test_swapchain.py` runs this in a process of its own, on a virtual display."""

import os
from collections import defaultdict

import glfw
import numpy as np
import pytest
from PIL import ImageGrab
from programs import FLAT
from robustness.faults import DEVICE_LOST, OUT_OF_DEVICE_MEMORY, Driver, amend

import rendergraph as rg
from rendergraph.vk.api import address, vk

SIZE = (40, 30)


class Show:
    def __init__(self, window, renderer, graph):
        self.window, self.renderer, self.fill, self.shade = window, renderer, graph.passes["fill"], 0
        self.graph = graph

    def frame(self):
        self.shade = (self.shade + 1) % 256
        self.fill["color"] = (self.shade / 255, 0.5, 0, 1)
        return self.renderer.render("screen")["screen"]

    def recovers(self):
        """New frames reach the display, with the values that reading gives."""
        for _ in range(6):
            self.frame()
        expected = self.frame()
        assert expected[0, 0, 0] == self.shade and expected[0, 0, 1] in (127, 128)
        self.awaits(expected)

    def awaits(self, expected):
        for _ in range(2000):
            x, y = glfw.get_window_pos(self.window.handle)
            box = x, y, x + expected.shape[1], y + expected.shape[0]
            if np.array_equal(ImageGrab.grab(box, xdisplay=os.environ["DISPLAY"]), expected[..., :3]):
                return
            glfw.wait_events_timeout(0.005)
        raise AssertionError("the window does not show the last frame")


def codes(show, driver, patch):
    for name in ("vkAcquireNextImageKHR", "vkQueuePresentKHR"):
        for code in (vk.SUBOPTIMAL_KHR, vk.ERROR_OUT_OF_DATE_KHR):
            real, pending = getattr(vk, name), [code]

            def call(*arguments, name=name, real=real, pending=pending):
                if not pending:
                    return real(*arguments)
                if name == "vkQueuePresentKHR" or pending[0] > 0:  # these do their work as well
                    real(*arguments)
                return pending.pop()

            driver.calls.clear()
            with patch.context() as inner:
                inner.setattr(vk, name, call)
                show.frame()
            assert not pending and driver.calls["vkQueuePresentKHR"] == 1
            show.recovers()
            assert driver.calls["vkCreateSwapchainKHR"] == 1, (name, code)


def no_image_for_a_while(show, driver, patch):
    for code in (vk.TIMEOUT, vk.NOT_READY, vk.ERROR_OUT_OF_DATE_KHR):
        driver.calls.clear()
        driver.fail = {"vkAcquireNextImageKHR": code}.get
        assert all(show.frame()[0, 0, 0] == show.shade for _ in range(5))
        assert driver.calls["vkQueuePresentKHR"] == 0
        driver.fail = {}.get
        show.recovers()


def out_of_memory(show, driver, patch):
    places, failures = driver.fail_each_place_once(OUT_OF_DEVICE_MEMORY), 0
    for size in ((41, 31), SIZE):
        glfw.set_window_size(show.window.handle, *size)
        for _ in range(120):
            try:
                show.frame()
            except rg.DeviceError as error:
                assert "out of memory" in str(error), error
                failures += 1
    assert failures and {"vkCreateSwapchainKHR", "vkQueuePresentKHR", "vkQueueSubmit"} <= {at[0] for at in places}
    driver.fail = {}.get
    show.recovers()
    for _ in range(10):  # more than a swapchain has images
        driver.fail_once(OUT_OF_DEVICE_MEMORY, name="vkQueuePresentKHR")
        with pytest.raises(rg.DeviceError, match="out of memory"):
            show.frame()
    show.recovers()


def no_extent_as_on_wayland(show, driver, patch):
    def undecided(adapter, surface, can):
        can.currentExtent, can.minImageExtent, can.maxImageExtent = (2**32 - 1,) * 2, (1, 1), (16384,) * 2

    extents = []
    amend(patch, "vkGetPhysicalDeviceSurfaceCapabilitiesKHR", undecided)
    amend(patch, "vkCreateSwapchainKHR", lambda _, info, *rest: extents.append(info.imageExtent.width))
    glfw.set_window_size(show.window.handle, 57, 33)
    show.recovers()
    assert show.renderer.size == (57, 33) and extents[-1] == 57


def sizes_are_pixels_and_may_be_zero(show, driver, patch):
    patch.setattr(glfw, "get_window_size", lambda handle: (SIZE[0] // 2, SIZE[1] // 2))  # a dense display
    assert show.frame().shape[:2] == SIZE[::-1]
    with patch.context() as inner:
        inner.setattr(glfw, "get_framebuffer_size", lambda handle: (0, 0))
        driver.calls.clear()
        assert show.frame().shape[:2] == SIZE[::-1] and not driver.calls["vkAcquireNextImageKHR"]
    glfw.set_window_size(show.window.handle, 1, 1)
    show.recovers()


def other_outputs(show, driver, patch):
    graph = show.graph
    graph.image("screen", "rgba8_srgb", clear=(0, 0.5, 1, 1))
    for enabled in (True, False):
        show.fill.enabled = enabled
        expected = [show.frame() for _ in range(5)][-1]
        assert expected[0, 0, 1] in (187, 188) and expected[0, 0, 2] == 255 * (not enabled)
        show.awaits(expected)


def lost(show, driver, patch):
    driver.fail_once(DEVICE_LOST, name="vkAcquireNextImageKHR")
    for _ in range(2):
        with pytest.raises(rg.DeviceError, match="lost"):
            show.frame()
    show.renderer.close()
    with rg.Renderer(show.graph, show.window) as show.renderer:
        show.recovers()


def three_images(adapter, surface, can):
    can.minImageCount = max(can.minImageCount, 3)


def indices_out_of_order(show, driver, patch):
    """The presentation engine is played here, so this is the one story that runs without validation."""
    indices, semaphores = iter([0, 1, 0, 0, 2]), defaultdict(set)

    def submit(queue, **fields):
        from rendergraph.vk.api import struct

        return vk.vkQueueSubmit(queue, 1, struct("SubmitInfo", **fields), vk.NULL)

    def acquire(device, chain, timeout, semaphore, fence, index):
        index[0] = next(indices)
        return submit(show.renderer._gpu.queue.raw, signalSemaphoreCount=1, pSignalSemaphores=[semaphore])

    def present(queue, info):
        semaphores[info.pImageIndices[0]].add(address(info.pWaitSemaphores[0]))
        return submit(queue, waitSemaphoreCount=1, pWaitSemaphores=info.pWaitSemaphores, pWaitDstStageMask=[1])

    patch.setattr(vk, "vkAcquireNextImageKHR", acquire)
    patch.setattr(vk, "vkQueuePresentKHR", present)
    for _ in range(5):
        show.frame()
    assert [len(each) for each in semaphores.values()] == [1, 1, 1] and len(set.union(*semaphores.values())) == 3


def main():
    stories = codes, no_image_for_a_while, out_of_memory, no_extent_as_on_wayland, sizes_are_pixels_and_may_be_zero
    for story in (*stories, other_outputs, lost, indices_out_of_order):
        graph = rg.Graph()
        graph.fullscreen_pass("fill", FLAT, color="screen")
        with pytest.MonkeyPatch.context() as patch:
            driver = Driver(patch)
            if story is indices_out_of_order:
                patch.setenv("RENDERGRAPH_VALIDATION", "0")
                amend(patch, "vkGetPhysicalDeviceSurfaceCapabilitiesKHR", three_images)
            with rg.Window(SIZE) as window, rg.Renderer(graph, window) as renderer:
                show = Show(window, renderer, graph)
                show.recovers()
                story(show, driver, patch)
            surfaces = driver.alive.pop("SurfaceKHR")  # made by a function that the loader need not export
            assert driver.alive == {"SurfaceKHR": surfaces}, (story, driver.alive)
