"""Windows under weston, which itself is a window of a virtual X server."""

import importlib.util

import pytest
from robustness.faults import run_python

PRELUDE = """
    import rendergraph as rg
    from present.watching import *
    from rendergraph.vk.api import vk

    def fills_the_screen(renderer, frame):  # but for GLFW's decorations
        return until(lambda: renderer.size[0] > 380 and renderer.size[1] > 220 and place_of(renderer.read()), frame)

    def frames(window, renderer):
        ticks, seen = window.ticks(), []
        return seen, lambda: (seen.append(next(ticks)), renderer.render())
"""
needs_imgui = pytest.mark.skipif(not importlib.util.find_spec("imgui_bundle"), reason="needs the extra [imgui]")


@pytest.mark.parametrize("scale", [1, 2])
def test_the_size_comes_from_the_window_and_input_is_in_its_pixels(wayland, device, scale):
    script = """
    made, create = [], vk.vkCreateSwapchainKHR
    vk.vkCreateSwapchainKHR = lambda *arguments: made.append(1) or create(*arguments)
    with rg.Window((64, 48)) as window, rg.Renderer(ramp(), window) as renderer:
        assert window.native.system == "wayland"
        ticks, frame = frames(window, renderer)
        x, y = fills_the_screen(renderer, frame)
        count = len(made)
        xdotool("mousemove 90 50 mousemove 100 60 click 1 mousedown 3 key w")
        until(lambda: ticks[-1].text == "w", frame)
        xdotool("mouseup 3")
        assert ticks[-1].mouse == (100 - x, 60 - y) and "right" in ticks[-1].buttons and len(made) == count, ticks[-1]
    """
    env = wayland(scale)
    if scale == 2:  # as a compositor that was started from a console leaves it
        del env["XDG_SESSION_TYPE"]
    run_python(PRELUDE + script, env)


def test_frames_keep_the_compositors_pace_and_a_hidden_window_blocks_nothing(wayland, device):
    script = """
    import os, signal, threading
    from rendergraph.vk.wayland import FrameCallbacks

    answered, wait = [], FrameCallbacks.wait
    FrameCallbacks.wait = lambda self: (wait(self), answered.append(not self._callbacks))
    with rg.Window((64, 48)) as window, rg.Renderer(ramp(), window) as renderer:
        import glfw
        ticks, frame = frames(window, renderer)
        until(lambda: answered[-5:] == [True] * 5, frame)
        glfw.iconify_window(window.handle)  # Wayland never tells a program that it is minimised
        until(lambda: answered[-3:] == [False] * 3, frame)
        signal.signal(signal.SIGINT, signal.default_int_handler)
        try:
            threading.Timer(0.15, os.kill, [os.getpid(), signal.SIGINT]).start()
            until(lambda: False, frame)
        except KeyboardInterrupt:
            print("interrupted")
        frame()
    """
    assert run_python(PRELUDE + script, wayland(shell="desktop")) == "interrupted\n"


@needs_imgui
@pytest.mark.parametrize("first", ["from imgui_bundle import imgui", "pass"])
def test_imgui_works_whenever_it_is_imported(wayland, device, first):
    script = """
    graph, clicks = ramp(), []
    with rg.Window((64, 48)) as window, rg.Overlay(graph) as overlay, rg.Renderer(graph, window) as renderer:
        import glfw
        from imgui_bundle import imgui
        assert glfw.get_platform() == glfw.PLATFORM_WAYLAND and glfw.get_window_title(window.handle) == "rendergraph"
        ticks = window.ticks()

        def frame():
            with overlay.frame(next(ticks), window.size):
                imgui.set_next_window_pos((0, 0))
                imgui.begin("panel")
                clicks.append(imgui.button("go", (100, 100)))
                imgui.end()
            renderer.render()

        fills_the_screen(renderer, frame)
        xdotool("mousemove 40 90 mousemove 50 100 click 1")
        until(lambda: any(clicks), frame)
    """
    run_python(f"\n    {first}" + PRELUDE + script, wayland())


def test_where_the_compositor_is_gone_the_x_server_is_taken(desktop, tmp_path):
    script = "import rendergraph as rg; print(rg.Window((8, 8)).native.system)"
    session = {"XDG_SESSION_TYPE": "wayland", "WAYLAND_DISPLAY": "absent", "XDG_RUNTIME_DIR": str(tmp_path)}
    assert run_python(script, desktop | session) == "x11\n"
