"""Surfaces that offer as little as the specification allows, played on a real one."""

import glfw
import numpy as np
import pytest
from present.watching import ramp, shows, until
from robustness.faults import Driver, amend
from robustness.stuck import ended_by_ctrl_c, jammed

import rendergraph as rg
from rendergraph.vk.api import vk

SIZE = (48, 32)
CAPABILITIES = "vkGetPhysicalDeviceSurfaceCapabilitiesKHR"


def offer(patch, **fields):
    def change(adapter, surface, can):
        for name, value in fields.items():
            setattr(can, name, value)

    amend(patch, CAPABILITIES, change)


def only_formats(patch, *formats):
    def listing(adapter, surface, count, out):
        count[0] = len(formats)
        for at, each in enumerate(formats if out else ()):
            out[at] = each
        return 0

    patch.setattr(vk, "vkGetPhysicalDeviceSurfaceFormatsKHR", listing)


def requests(patch, **real):
    """What each swapchain is asked for. The true surface then gets `real` in its place."""
    asked, create = [], vk.vkCreateSwapchainKHR

    def call(device, info, *rest):
        names = "imageUsage", "preTransform", "compositeAlpha", "minImageCount", "presentMode"
        asked.append({name: getattr(info, name) for name in names})
        for name, value in real.items():
            setattr(info, name, value)
        return create(device, info, *rest)

    patch.setattr(vk, "vkCreateSwapchainKHR", call)
    return asked


class Stage:
    def __init__(self, window, device):
        self.window, self.device, self.shade = window, device, 0

    def shows(self, format="rgba8_srgb", change=lambda picture: picture, surface=None, **options):
        graph = ramp(format, **options)
        self.shade += 0.02
        graph["blue"] = self.shade
        with rg.Renderer(graph, surface or self.window, device=self.device) as renderer:
            expected = change([renderer.render("screen")["screen"] for _ in range(6)][-1])
            until(lambda: shows(expected, glfw.get_window_pos(self.window.handle), within=1))


def no_transfers(stage, patch):
    offer(patch, supportedUsageFlags=vk.IMAGE_USAGE_COLOR_ATTACHMENT_BIT)
    asked = requests(patch)
    stage.shows("rgba8")
    stage.shows("rgba8_srgb", space="opengl")
    assert {each["imageUsage"] for each in asked} == {vk.IMAGE_USAGE_COLOR_ATTACHMENT_BIT}


def one_encoding(stage, patch):
    only_formats(patch, (vk.FORMAT_B8G8R8A8_SRGB, 1000104002), (vk.FORMAT_B8G8R8A8_UNORM, 0))
    stage.shows("rgba8_srgb")
    only_formats(patch, (vk.FORMAT_B8G8R8A8_SRGB, 0))
    stage.shows("rgba8")
    only_formats(patch, (vk.FORMAT_R8_UNORM, 0))
    with pytest.raises(rg.DeviceError, match=r"no RGB format.*R8_UNORM"):
        stage.shows()


def a_rotated_display(stage, patch):
    asked = requests(patch, preTransform=1)
    offer(patch, currentTransform=2, supportedTransforms=0xF)
    stage.shows()
    assert asked[-1]["preTransform"] == 1
    for index in range(1, 8):  # the system will not turn it, so the X server sees what the display's panel would
        turns, mirrors = index % 4, index >= 4

        class Upright:
            size, native, present = SIZE[:: -1 if turns % 2 else 1], stage.window.native, None

        with patch.context() as inner:
            offer(inner, currentTransform=1 << index, supportedTransforms=1 << index)
            stage.shows(change=lambda p, t=turns, m=mirrors: np.rot90(p[:, ::-1] if m else p, -t), surface=Upright())
        assert asked[-1]["preTransform"] == 1 << index


def never_opaque(stage, patch):
    """Only a draw can write an alpha of 1."""
    offer(patch, supportedCompositeAlpha=vk.COMPOSITE_ALPHA_PRE_MULTIPLIED_BIT_KHR)
    asked = requests(patch, compositeAlpha=1)
    stage.shows()
    assert (asked[0]["compositeAlpha"], asked[0]["imageUsage"]) == (2, vk.IMAGE_USAGE_COLOR_ATTACHMENT_BIT)


def a_fixed_count_of_images(stage, patch):
    offer(patch, minImageCount=5, maxImageCount=5)
    asked = requests(patch)
    stage.shows()
    assert asked[0]["minImageCount"] == 5


def no_area_though_the_window_has_a_size(stage, patch):
    asked = requests(patch)
    with rg.Renderer(ramp(), stage.window, device=stage.device) as renderer:
        with patch.context() as inner:
            offer(inner, currentExtent=(0, 0), minImageExtent=(0, 0), maxImageExtent=(0, 0))
            assert renderer.render("screen")["screen"].shape[:2] == SIZE[::-1] and not asked
        renderer.render()
    assert len(asked) == 1


def always_suboptimal(stage, patch):
    asked, present = requests(patch), vk.vkQueuePresentKHR
    patch.setattr(vk, "vkQueuePresentKHR", lambda *arguments: present(*arguments) or vk.SUBOPTIMAL_KHR)
    with rg.Renderer(ramp(), stage.window, device=stage.device) as renderer:
        for count in 2, 3:
            for _ in range(12):
                renderer.render()
            assert len(asked) == count
            offer(patch, currentTransform=2)  # a change that the window's size does not show


def a_lost_surface(stage, patch):
    driver, graph = Driver(patch), ramp()
    with rg.Renderer(graph, stage.window, device=stage.device) as renderer:
        renderer.render()
        failed = driver.fail_once(vk.ERROR_SURFACE_LOST_KHR, name="vkAcquireNextImageKHR")
        graph["blue"] = 1
        expected = [renderer.render("screen")["screen"] for _ in range(3)][-1]
        until(lambda: shows(expected, glfw.get_window_pos(stage.window.handle)))
        assert failed and driver.calls["vkDestroySurfaceKHR"] == 1


def two_renderers_take_turns(stage, patch):
    with (
        rg.Renderer(ramp("rgba8"), stage.window, device=stage.device) as one,
        rg.Renderer(ramp("rgba8_srgb"), stage.window, device=stage.device) as other,
    ):
        for renderer in one, other, one:
            expected = renderer.render("screen")["screen"]
            until(lambda: shows(expected, glfw.get_window_pos(stage.window.handle)))  # noqa: B023


def a_driver_with_one_way_to_x11(stage, patch):
    instance = stage.device._gpu.instance
    ways = [name for name in instance.extensions if name in ("VK_KHR_xcb_surface", "VK_KHR_xlib_surface")]
    others = [name for name in instance.extensions if name not in ways]
    for name in ways:
        patch.setattr(instance, "extensions", [*others, name])
        stage.shows()
    patch.setattr(instance, "extensions", others)
    with pytest.raises(rg.DeviceError, match="lacks VK_KHR_xlib_surface"):
        stage.shows()


def a_stuck_gpu(stage, patch):
    """Ctrl-C ends the wait to present, the wait before a new swapchain, and the way out of `with`."""
    window, device, graph = stage.window, stage.device, ramp()
    with rg.Renderer(graph, window, device=device) as renderer:
        for is_resized in False, True:
            for _ in range(4):
                renderer.render()
            with jammed(device), ended_by_ctrl_c():
                glfw.set_window_size(window.handle, SIZE[0] + is_resized, SIZE[1])
                until(lambda: False, renderer.render)
            graph["blue"] = is_resized
            expected = [renderer.render("screen")["screen"] for _ in range(2)][-1]
            until(lambda: shows(expected, glfw.get_window_pos(window.handle)))  # noqa: B023
        with jammed(device), ended_by_ctrl_c(), renderer:
            until(lambda: False, renderer.render)
    stage.shows()


def main():
    # GLFW would look for a loader by itself, and may find none, or another than the library's.
    glfw.create_window_surface = glfw.vulkan_supported = glfw.get_required_instance_extensions = None
    stories = no_transfers, one_encoding, a_rotated_display, never_opaque, a_fixed_count_of_images
    stories += no_area_though_the_window_has_a_size, always_suboptimal, a_lost_surface, two_renderers_take_turns
    with rg.Device() as device, rg.Window(SIZE, vsync=False) as window:
        stage = Stage(window, device)
        assert isinstance(window, rg.Surface)
        for story in *stories, a_driver_with_one_way_to_x11, a_stuck_gpu:
            with pytest.MonkeyPatch.context() as patch:
                story(stage, patch)
