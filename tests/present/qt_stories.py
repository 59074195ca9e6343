"""A canvas among Qt's widgets. `test_qt.py` runs each of these in a process of its own."""

import logging
import shutil
import subprocess

import pytest
from present.watching import ramp, shows, until, xdotool
from PySide6 import QtCore, QtWidgets
from rendercanvas.qt import QRenderWidget
from robustness.faults import Driver

import rendergraph as rg


class Program:
    def __init__(self, **options):
        self.app, self.driver = QtWidgets.QApplication([]), Driver(pytest.MonkeyPatch())
        logging.getLogger("rendercanvas").addHandler(logging.StreamHandler())  # it logs what a draw function raises
        self.graph, self.canvas, self.ticks = ramp(), QRenderWidget(**options), []
        self.renderer, controls = rg.Renderer(self.graph, self.canvas), rg.CanvasInput(self.canvas)
        self.canvas.request_draw(lambda: (self.ticks.append(controls.tick()), self.renderer.render()))

    def window(self, size):
        window = QtWidgets.QWidget()
        QtWidgets.QHBoxLayout(window).setContentsMargins(0, 0, 0, 0)
        window.layout().addWidget(self.canvas)
        window.setGeometry(0, 0, *size)
        window.show()
        return window

    def until(self, condition):
        def step():
            QtCore.QTimer.singleShot(15, (loop := QtCore.QEventLoop()).quit)
            loop.exec()

        until(condition, step)

    def shows(self, size):
        """A new picture, at that size in pixels."""
        self.graph["blue"], count = (self.graph["blue"] + 0.13) % 1, len(self.ticks)
        self.canvas.request_draw()
        self.until(lambda: len(self.ticks) > count and self.renderer.size == size and shows(self.renderer.read()))

    @property
    def swapchains(self):
        return self.driver.alive.get("SwapchainKHR", 0)

    def ends(self):
        self.canvas.close()
        assert self.swapchains == 0
        with pytest.raises(rg.DeviceError, match="closed"):
            self.renderer.render()


def on_a_dense_display(method):
    program = Program(present_method=method)
    window = program.window((60, 40))
    program.shows((120, 80))
    assert program.swapchains == (method != "bitmap")
    window.resize(75, 55)
    program.shows((150, 110))

    window.activateWindow()
    program.canvas.setFocus()
    program.until(program.canvas.hasFocus)
    xdotool("mousemove 40 30 click 4 keydown w")
    program.until(lambda: program.ticks[-1].keys == {"w"})
    assert program.ticks[-1].mouse == (40, 30) and sum(tick.scroll for tick in program.ticks) == 1
    program.canvas.clearFocus()
    program.until(lambda: not program.ticks[-1].keys)
    xdotool("keyup w")

    window.close()  # which destroys the native windows, and tells the canvas nothing
    assert program.swapchains == 0
    window.show()
    program.shows((150, 110))
    floating = program.window((50, 70))  # as a dock does
    window.close()
    program.shows((100, 140))
    assert program.swapchains == (method != "bitmap") and floating.isVisible()
    program.ends()


def under_wayland(method):
    program = Program(present_method=method)
    window = program.window((60, 40))
    for _ in range(2):
        window.show()
        program.shows((400, 300))
        assert program.swapchains == (method == "screen")
        window.hide()
    program.ends()


def with_no_windows():
    program = Program()
    window = program.window((60, 40))
    program.until(lambda: program.ticks and program.renderer.size == (60, 40))
    assert window.grab().toImage().pixelColor(50, 10).getRgb()[:3] == tuple(program.renderer.read()[10, 50, :3])
    program.ends()


def keys_under_other_names():
    program = Program()
    window = program.window((60, 40))
    program.shows((60, 40))
    window.activateWindow()
    program.canvas.setFocus()
    program.until(program.canvas.hasFocus)

    def play(command, held=frozenset()):
        """Gives what was pressed. F5 marks the end."""
        program.ticks.clear()
        xdotool(f"mousemove 30 20 {command} key F5")
        program.until(lambda: any("f5" in tick.pressed for tick in program.ticks) and program.ticks[-1].keys == held)
        return {key for tick in program.ticks for key in tick.pressed} - {"f5"}

    for key, modifier in ("space", "ctrl"), ("2", "ctrl"), ("m", "ctrl"), ("Tab", "shift"):
        assert key.lower() in play(f"keydown {key} keydown {modifier} keyup {key} keyup {modifier}")
    assert play("key ctrl+m") == {"left_control", "m"}
    play("keydown 50 keydown 62 keyup 50", held={"left_shift"})  # by their key codes: both Shift keys
    play("keyup 62")
    if shutil.which("setxkbmap"):
        subprocess.run(["setxkbmap", "de"], check=True)
        try:
            assert "7" in play("keydown 16 keydown 50 keyup 16 keyup 50")  # with Shift it is "/"
            play("key 21 key 26")  # a dead accent, and E
        finally:
            subprocess.run(["setxkbmap", "us"], check=True)
    program.ends()


def destroyed(how, method):
    program = Program(present_method=method)
    windows = [program.window((60, 40))]
    unused = QRenderWidget(windows[0])
    program.shows((60, 40))
    if how == "later":
        windows[0].deleteLater()
        program.until(program.canvas.get_closed)
    elif how == "dropped":
        windows.clear()
    else:
        program.graph.group("group").before_frame = lambda size: windows.clear()
    with pytest.raises(rg.DeviceError, match="renderer is closed"):
        program.renderer.render()
    assert program.swapchains == 0 and program.renderer._gpu.unusable
    for canvas in program.canvas, unused:
        with pytest.raises(rg.DeviceError, match="closed"):
            rg.Renderer(program.graph, canvas)
        with pytest.raises(rg.DeviceError, match="closed"):
            rg.CanvasInput(canvas)
    program.ends()


def hidden_inside_a_frame():
    program = Program()
    window, group = program.window((60, 40)), program.graph.group("group")
    program.shows((60, 40))
    group.before_frame = lambda size: window.close()
    program.renderer.render()
    assert program.swapchains == 0
    group.before_frame = None
    window.show()
    program.shows((60, 40))
    program.ends()
