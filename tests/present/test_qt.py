import importlib.util
import math
import signal
import subprocess
import sys
from functools import partial

import numpy as np
import pytest
from present.watching import PATIENCE, screenshot, shows, until, xdotool
from robustness.faults import run_python

import rendergraph as rg
from rendergraph.tools import samples

pytestmark = pytest.mark.skipif(not importlib.util.find_spec("PySide6"), reason="needs the extra [qt]")


def story(call, env, **variables):
    run_python(f"from present.qt_stories import *; {call}", env, **variables)


@pytest.mark.parametrize("method", [None, "bitmap"])
def test_a_widget_is_resized_steered_closed_and_docked(desktop, device, method):
    story(f"on_a_dense_display({method!r})", desktop, QT_QPA_PLATFORM="xcb", QT_SCALE_FACTOR="2")


@pytest.mark.parametrize("method", [None, "screen"])
def test_a_widget_under_wayland(wayland, device, method):
    story(f"under_wayland({method!r})", wayland(), QT_QPA_PLATFORM="wayland", QT_WAYLAND_DISABLE_WINDOWDECORATION="1")


def test_a_widget_on_a_platform_without_windows_gets_pixels(desktop, device):
    story("with_no_windows()", desktop, QT_QPA_PLATFORM="offscreen")


def test_a_key_comes_up_whatever_it_is_called_by_then(large_desktop, device):
    story("keys_under_other_names()", large_desktop, QT_QPA_PLATFORM="xcb")


@pytest.mark.parametrize("method", [None, "bitmap"])
@pytest.mark.parametrize("how", ["later", "dropped", "in a frame"])
def test_a_widget_that_goes_with_its_parent_closes_its_renderer(desktop, device, how, method):
    story(f"destroyed({how!r}, {method!r})", desktop, QT_QPA_PLATFORM="xcb")


def test_a_widget_may_be_hidden_inside_its_frame(desktop, device):
    story("hidden_inside_a_frame()", desktop, QT_QPA_PLATFORM="xcb")


def runs(mask):
    """The start and end of each stretch of True."""
    return np.flatnonzero(np.diff(mask, prepend=False, append=False)).reshape(-1, 2)


def test_the_editor_shows_two_views_that_follow_its_sliders_and_their_own_mice(large_desktop, device):
    env, sample = large_desktop | {"QT_QPA_PLATFORM": "xcb"}, samples.load("qt_editor")
    graph, update = sample.start()
    (now,) = sample.moments()
    cameras, sliders = [now.camera, rg.Camera((0, 8, 0.8)).look_at((0, 0, 0))], dict(now.sliders)

    def find_views():
        """By the dark sky along their top edges."""
        screen = screenshot(env).astype(int)
        is_sky = np.abs(screen - (39, 44, 56)).max(axis=2) <= 1
        top = is_sky.any(axis=1).argmax()
        columns = (screen[top] != screen[0, 0]).any(axis=1)
        return is_sky.any() and len(found := runs(columns)) >= 2 and [(a, top, b - a) for a, b in found[:2]]

    def expect():
        for camera, (x, y, width) in zip(cameras, views, strict=True):
            size = width, 200 - 2 * y
            update(rg.Moment(0, 0, 0, size, 1, frozenset(), camera, sliders))
            picture = rg.render(graph, size, device=device)
            until(lambda: shows(picture, (x, y), env, within=1))  # noqa: B023
            assert picture.std() > 20

    command = [sys.executable, "-m", "rendergraph", "sample", "qt_editor", "--size", "600x200"]
    heeds_ctrl_c = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)  # a background job starts with it ignored
    with subprocess.Popen(command, env=env, stderr=subprocess.PIPE, text=True, preexec_fn=heeds_ctrl_c) as program:
        try:
            until(find_views)
            views = until(lambda: (found := find_views()) and found[1][0] < 400 and found)
            expect()
            x, y = 600 - views[0][1] - 130 + 8, views[0][1] + 8  # the handle of the first slider
            xdotool(f"mousemove {x} {y} mousedown 1 mousemove {x + 60} {y} mousemove 620 {y} mouseup 1", env)
            sliders["hue"] = 1
            xdotool(f"mousemove {x + 60} {y} click 1", env)  # on its groove, which takes it a page back
            sliders["hue"] = 0.9
            expect()
            xdotool("mousemove 50 100 mousedown 3 mousemove 90 90 mousemove 130 80 mouseup 3", env)
            cameras[0].yaw += math.radians(8)
            cameras[0].pitch += math.radians(2)
            xdotool(f"mousemove {views[1][0] + 50} 100 click --repeat 3 --delay 1 4", env)
            cameras[1].fov_y *= 0.95**3
            expect()
            program.send_signal(signal.SIGINT)
            errors = program.communicate(timeout=PATIENCE)[1]
            assert program.returncode == 0 and "Traceback" not in errors, errors
        finally:
            program.kill()
