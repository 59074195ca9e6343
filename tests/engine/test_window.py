"""Real windows on a virtual X server. Each runs in a process of its own, since GLFW keeps to one display."""

import os
import subprocess
import sys
import textwrap
import time

import numpy as np
import pytest
from PIL import ImageGrab

import rendergraph as rg
from rendergraph.tools import samples

PATIENCE = 60
PRELUDE = """
import subprocess, glfw, pytest, rendergraph as rg

def xdotool(command):
    subprocess.run(["xdotool", *command.split()], check=True)

def first(ticks, wanted):
    return next(tick for tick in ticks if wanted(tick))

def plain_graph():
    graph = rg.Graph()
    graph.image("screen", clear=(0.5, 0, 1, 1))
    graph.render_pass("clear", color="screen")
    return graph
"""


def run(script, env):
    command = [sys.executable, "-W", "error", "-c", PRELUDE + textwrap.dedent(script)]
    done = subprocess.run(command, env=env, capture_output=True, text=True, timeout=PATIENCE)
    assert done.returncode == 0, done.stderr


def test_the_window_shows_the_headless_picture_through_keys_and_resizes(desktop, device):
    sample = samples.load("framebuffers")
    graph, update = sample.start()

    def xdotool(command):
        return subprocess.check_output(["xdotool", *command.split()], env=desktop, text=True, timeout=PATIENCE).strip()

    def expect(size, mode, *switches):
        update(*sample.moments(size, mode=mode, switches=switches))
        expected, deadline = rg.render(graph, size, device=device)[..., :3], time.monotonic() + PATIENCE
        while not np.array_equal(ImageGrab.grab((0, 0, *size), xdisplay=desktop["DISPLAY"]), expected):
            assert program.poll() is None and time.monotonic() < deadline, f"mode {mode} at {size} never showed"
            time.sleep(0.05)

    command = [sys.executable, "-m", "rendergraph", "sample", "framebuffers", "--size", "160x90"]
    with subprocess.Popen(command, env=desktop) as program:
        try:
            expect((160, 90), 6)
            window = xdotool("search --name framebuffers")
            xdotool("mousemove 10 10 key 2")
            expect((160, 90), 2)
            xdotool(f"windowsize {window} 201 133")
            expect((201, 133), 2)
            xdotool("key Tab F1")
            expect((201, 133), 3, "split")
            assert xdotool(f"getwindowname {window}") == "framebuffers - 3: grey - split"
            xdotool("key Escape")
            assert program.wait(PATIENCE) == 0
        finally:
            program.kill()


def test_input_within_one_tick_is_not_lost(desktop):
    script = """
    with rg.Window((100, 80), "input") as window:
        ticks = window.ticks()
        assert (next(ticks).time, window.size, window.title) == (0, (100, 80), "input")
        xdotool("mousemove 30 20 key w click 3 click 4 keydown Shift_L")
        tick = first(ticks, lambda tick: tick.pressed)
        assert tick.pressed == tick.keys == {"w", "left_shift"}, tick
        assert (tick.text, tick.mouse, tick.buttons, tick.scroll) == ("w", (30, 20), {"right"}, 1), tick
        after = next(ticks)
        assert (tick.clicked, after.clicked) == ({"right"}, set())
        assert after.keys == {"left_shift"} and not (after.pressed or after.text or after.buttons or after.scroll)
        assert after.time == pytest.approx(tick.time + after.dt) and after.dt > 0
        xdotool("keyup Shift_L")
        first(ticks, lambda tick: not tick.keys)

        # A dense display: twice as many pixels as screen units.
        glfw.get_framebuffer_size = lambda handle: (200, 160)
        assert (window.size, next(ticks).mouse) == ((200, 160), (60, 40))
    assert list(ticks) == []
    window.close()
    with pytest.raises(rg.DeviceError, match="closed"):
        window.size
    """
    run(script, desktop)


def test_a_minimised_window_idles_comes_back_and_can_close(desktop, device):
    script = """
    real_size = glfw.get_framebuffer_size

    def minimise(until):
        glfw.get_framebuffer_size = lambda handle: (0, 0)
        glfw.wait_events_timeout = lambda seconds: until()

    def restore():
        glfw.get_framebuffer_size = real_size

    with rg.Window((64, 48)) as window, rg.Renderer(plain_graph(), window) as renderer:
        sizes = []
        for tick in window.ticks():
            sizes.append(renderer.render(read=["screen"])["screen"].shape)
            assert tick.dt == 0
            minimise(restore if len(sizes) == 1 else lambda: glfw.set_window_should_close(window.handle, True))
            renderer.render()  # minimised between the tick and the frame
    assert sizes == [(48, 64, 4)] * 2, sizes
    """
    run(script, desktop)


def test_an_exception_in_the_loop_is_the_callers_own_and_closing_in_any_order_is_safe(desktop, device):
    script = """
    graph = plain_graph()
    with pytest.raises(KeyboardInterrupt), rg.Window((64, 48)) as window, rg.Renderer(graph, window) as renderer:
        for tick in window.ticks():
            renderer.render()
            raise KeyboardInterrupt

    window = rg.Window((64, 48), vsync=False)
    renderer = rg.Renderer(plain_graph(), window)
    renderer.render()
    window.close()
    with pytest.raises(rg.Error, match="closed"):
        renderer.render()
    renderer.close()

    left_open = rg.Renderer(plain_graph(), rg.Window((64, 48)))
    left_open.render()
    """
    run(script, desktop)


@pytest.mark.skipif(sys.platform != "linux", reason="other systems always have a display")
def test_without_a_display_the_error_points_to_headless_use(tmp_path):
    env = {name: value for name, value in os.environ.items() if name not in ("DISPLAY", "WAYLAND_DISPLAY")}
    script = """
    with pytest.raises(rg.DeviceError, match=r"no display.*rg.render"):
        rg.Window((64, 48))
    """
    run(script, env | {"XDG_RUNTIME_DIR": str(tmp_path)})


@pytest.mark.parametrize("size", [(0, 10), (10.5, 10), (10,), 10, (10, 10**6)])
def test_an_impossible_size_is_an_error(size):
    with pytest.raises(rg.GraphError, match="size"):
        rg.Window(size)


def test_a_window_shows_a_volume_and_may_shrink_under_a_rectangle_that_is_read(desktop):
    script = """
        graph, corner = rg.Graph(), rg.View("screen", layer=1, rect=(63, 47, 1, 1))
        graph.image("screen", slices=2, clear=(0, 1, 0, 1))
        graph.render_pass("clear", color=rg.View("screen", layer=1, clear=(1, 0, 0, 1)))
        with rg.Window((64, 48)) as window, rg.Renderer(graph, window) as renderer:
            ticks = window.ticks()
            assert renderer.render(corner)[corner].tolist() == [[[255, 0, 0, 255]]]
            glfw.set_window_size(window.handle, 20, 10)
            first(ticks, lambda tick: window.size == (20, 10))
            assert renderer.render(corner)[corner].tolist() == [[[255, 0, 0, 255]]]
            with pytest.raises(rg.GraphError, match="outside 20x10"):
                renderer.render(corner)
        """
    run(script, desktop)


def test_a_drag_does_not_follow_the_pointer_past_a_release_that_is_still_on_its_way(desktop):
    script = """
    with rg.Window((64, 48)) as window:
        ticks, (x, y) = window.ticks(), glfw.get_window_pos(window.handle)
        xdotool(f"mousemove {x + 30} {y + 20} mousedown 1")
        assert first(ticks, lambda tick: tick.buttons).mouse == (30, 20)
        poll, glfw.poll_events = glfw.poll_events, lambda: None
        xdotool(f"mouseup 1 mousemove --sync {x + 1} {y + 2}")
        tick = next(ticks)
        assert tick.buttons == {"left"} and tick.mouse == (30, 20), tick
        glfw.poll_events = poll
        assert first(ticks, lambda tick: not tick.buttons).mouse == (1, 2)
    """
    run(script, desktop)
