from types import SimpleNamespace

import pytest
from robustness.faults import run_python

from rendergraph.vk.api import vk
from rendergraph.vk.surface_settings import choose_settings


def test_the_picture_is_right_on_surfaces_that_offer_little(desktop, device):
    run_python("from present.surface_stories import main; main()", desktop)


@pytest.mark.parametrize(
    ("offered", "srgb", "chosen", "blits"),
    [
        ("A2B10G10R10_UNORM_PACK32 B8G8R8A8_UNORM A8B8G8R8_SRGB_PACK32", True, 2, True),
        ("R8G8B8A8_SRGB R8G8B8A8_UNORM", False, 1, True),
        ("R5G6B5_UNORM_PACK16 A2R10G10B10_UNORM_PACK32", False, 1, True),
        ("R16G16B16A16_SFLOAT", True, 0, False),
        ("B8G8R8A8_UNORM", False, 0, False),  # which takes no blit here
    ],
)
def test_the_best_format_is_taken_and_blitted_to_only_where_that_is_right(device, offered, srgb, chosen, blits):
    formats, side = [getattr(vk, "FORMAT_" + name) for name in offered.split()], SimpleNamespace
    can = side(supportedTransforms=1, currentTransform=1, supportedCompositeAlpha=9, supportedUsageFlags=0xFF)
    vars(can).update(minImageCount=2, maxImageCount=0)
    can.minImageExtent, can.maxImageExtent = side(width=1, height=1), side(width=100, height=100)
    settings = choose_settings(can, formats, set(formats) - {vk.FORMAT_B8G8R8A8_UNORM}, [], (30, 500), srgb)
    assert (settings.format, settings.extent, settings.images) == (formats[chosen], (30, 100), 3)
    assert (settings.usage == vk.IMAGE_USAGE_TRANSFER_DST_BIT) == blits


def test_a_canvas_of_glfw_gets_a_swapchain_and_gives_it_up_before_its_window_goes(desktop, device):
    pytest.importorskip("rendercanvas")
    script = """
    import glfw, pytest, rendergraph as rg
    from present.watching import *
    from robustness.faults import Driver
    from rendercanvas.glfw import RenderCanvas

    driver, canvas = Driver(pytest.MonkeyPatch()), RenderCanvas(size=(80, 60))
    renderer, controls, ticks = rg.Renderer(ramp(), canvas), rg.CanvasInput(canvas), []
    canvas.request_draw(lambda: (ticks.append(controls.tick()), renderer.render()))

    def frame():
        canvas._process_events()
        canvas.force_draw()

    glfw.set_window_pos(canvas._window, 0, 0)
    for size in (80, 60), (120, 50):
        canvas.set_logical_size(*size)
        until(lambda: renderer.size == size and shows(renderer.read()), frame)
    xdotool("mousemove 30 20 sleep 0.05 click 4 key w")
    until(lambda: ticks[-1].text, frame)
    assert (ticks[-1].mouse, ticks[-1].pressed, sum(tick.scroll for tick in ticks)) == ((30, 20), {"w"}, 1), ticks
    destroy, alive = glfw.destroy_window, [driver.alive["SwapchainKHR"]]
    glfw.destroy_window = lambda window: (alive.append(driver.alive.get("SwapchainKHR")), destroy(window))
    canvas.close()
    assert alive == [1, None], alive
    """
    run_python(script, desktop)


def test_ctrl_c_ends_a_canvass_wait_for_a_frame_before_the_canvas_closes(desktop, device):
    pytest.importorskip("rendercanvas")
    script = """
    import os, signal, time, rendergraph as rg
    from present.watching import ramp
    from rendercanvas.glfw import RenderCanvas, loop
    from rendergraph.vk.api import vk

    canvas = RenderCanvas(size=(40, 30), update_mode="continuous")
    renderer, wait = rg.Renderer(ramp(), canvas), vk.vkWaitSemaphores

    def endless(*arguments):
        os.kill(os.getpid(), signal.SIGINT)
        time.sleep(0.1)
        print("the wait went on")
        return vk.TIMEOUT

    def draw():
        try:
            vk.vkWaitSemaphores = endless if renderer.stats.frames == 2 else wait
            renderer.render()
        finally:
            vk.vkWaitSemaphores = wait

    canvas.request_draw(draw)
    signal.signal(signal.SIGINT, signal.default_int_handler)
    loop.run()
    print(canvas.get_closed(), renderer._open)
    """
    assert run_python(script, desktop, timeout=30) == "True None\n"
