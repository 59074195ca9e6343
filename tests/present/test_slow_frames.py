"""Frames that take longer than a canvas's `max_fps` allows leave its toolkit time to paint and to hear the keyboard."""

import importlib.util

import pytest
from robustness.faults import run_python

PROGRAM = """
import threading, time
from present.watching import place_of, ramp, until, xdotool
import rendergraph as rg
import {package}
from rendercanvas.{backend} import RenderCanvas, loop

graph, canvas, ticks, heard = ramp(), RenderCanvas(size=(64, 48), present_method={method!r}), [], []
renderer, controls = rg.Renderer(graph, canvas), rg.CanvasInput(canvas)
pictures = []
for graph["blue"] in 0, 1:
    pictures.append(rg.render(graph, (64, 48)))

def draw():
    ticks.append(controls.tick())
    graph["blue"] = len(ticks[-1].keys)
    renderer.render()
    time.sleep(0.05)

def user():
    try:
        x, y = until(lambda: place_of(pictures[0]))
        xdotool(f"mousemove {{x + 20}} {{y + 20}} click 1 click 4 keydown w")
        until(lambda: place_of(pictures[1]))
        xdotool("keyup w")
        until(lambda: place_of(pictures[0]))
        heard.append(sum(tick.scroll for tick in ticks))
    finally:
        xdotool("keyup w")
        loop.call_soon_threadsafe(canvas.close)

canvas.request_draw(draw)
threading.Thread(target=user).start()
loop.run()
assert heard == [1], heard
"""


@pytest.mark.parametrize(
    ("package", "backend", "method"), [("PySide6", "qt", None), ("PySide6", "qt", "bitmap"), ("wx", "wx", None)]
)
def test_a_held_key_is_shown_and_comes_up(desktop, device, package, backend, method):
    if not importlib.util.find_spec(package):
        pytest.skip(f"needs {package}")
    run_python(PROGRAM.format(package=package, backend=backend, method=method), desktop, QT_QPA_PLATFORM="xcb")
