"""A GLFW window and its input."""

from __future__ import annotations

import operator
import sys
import time
from collections.abc import Iterator
from typing import Any, Self

from rendergraph.core.checks import Array, refuse
from rendergraph.core.errors import DeviceError, GraphError, user_site
from rendergraph.core.native import NativeWindow, WindowSystem
from rendergraph.present.glfw_library import attempt, start_glfw
from rendergraph.present.surface import OwnSurface
from rendergraph.present.ticks import InputState, Tick

_BUTTONS = ("left", "right", "middle")  # in GLFW's order
_IDLE_SECONDS = 0.1  # how long Ctrl-C can go unnoticed while the window is minimised
_MAX_SIDE = 16384
_HEADLESS = "To render without one, use rg.render(graph, (width, height)) or rg.Renderer(graph, (width, height))."


class NoDisplayError(DeviceError):
    """There is no window system to open a window on."""


class Window(OwnSurface):
    """A resizable window for a `Renderer` to present to. Without a display, making one raises `DeviceError`.

    `size` is asked for in screen units; on a dense display the window has more pixels than that.
    """

    def __init__(self, size: tuple[int, int], title: str = "rendergraph", *, vsync: bool = True) -> None:
        width, height = _checked_size(size)
        super().__init__()
        self._glfw = glfw = _started_glfw()
        self._title, self._vsync = str(title), bool(vsync)
        glfw.default_window_hints()
        glfw.window_hint(glfw.CLIENT_API, glfw.NO_API)
        self._handle, reason = attempt(glfw.create_window, width, height, self._title, None, None)
        if not self._handle:
            raise DeviceError(f"A window ({user_site()}) cannot be opened: {reason}. {_HEADLESS}")
        self._input = _listen(glfw, self._handle)
        self._native = NativeWindow(*_handles(glfw, self._handle), vsync=self._vsync)
        self._closed = False

    @property
    def handle(self) -> Any:
        """The GLFW window, for the functions of the `glfw` package."""
        if self._closed:
            raise DeviceError(f"The window is used ({user_site()}) after it was closed.")
        return self._handle

    @property
    def size(self) -> tuple[int, int]:
        """Width and height in pixels, as they are now. Some systems give (0, 0) for a minimised window."""
        width, height = self._glfw.get_framebuffer_size(self.handle)
        return width, height

    @property
    def native(self) -> NativeWindow:
        """The window as its system knows it."""
        _ = self.handle
        return self._native

    def present(self, pixels: Array) -> None:
        """As a `Surface` with a native window, it takes no pixels: this raises `GraphError`."""
        raise refuse("Window.present", "a window shows a Renderer's frames. Draw the array as a Texture.")

    @property
    def vsync(self) -> bool:
        """Whether frames wait for the display."""
        return self._vsync

    @property
    def title(self) -> str:
        """The text of the title bar. It can be assigned."""
        return self._title

    @title.setter
    def title(self, title: str) -> None:
        if title != self._title:
            self._glfw.set_window_title(self.handle, str(title))
            self._title = str(title)

    def ticks(self) -> Iterator[Tick]:
        """Yield a `Tick` for each frame until the window is closed. Nothing is yielded while it is minimised."""
        glfw, handle = self._glfw, self.handle
        elapsed = 0.0
        last: float | None = None
        while not self._closed:
            glfw.poll_events()
            if glfw.window_should_close(handle):
                return
            width, height = self.size
            if not width or not height or glfw.get_window_attrib(handle, glfw.ICONIFIED):
                glfw.wait_events_timeout(_IDLE_SECONDS)
                last = None
                continue
            now = time.perf_counter()
            dt, last = 0.0 if last is None else now - last, now
            elapsed += dt
            # Asking gives where the pointer is by now, which may be after a release that has not been reported yet.
            if not (self._input.buttons or self._input.clicked):
                self._input.pointer = glfw.get_cursor_pos(handle)
            x, y = self._input.pointer
            units_x, units_y = glfw.get_window_size(handle)
            yield self._input.take(elapsed, dt, (x * width / max(units_x, 1), y * height / max(units_y, 1)))

    def close(self) -> None:
        """Close the window. Closing it again does nothing."""
        self._closed = True
        self._tenants.close(self._destroy)

    def _destroy(self) -> None:
        handle, self._handle = self._handle, None
        if handle:
            self._glfw.destroy_window(handle)
            self._glfw.poll_events()  # macOS leaves the window on screen until then

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()


def _started_glfw() -> Any:
    glfw, reason = start_glfw()
    if glfw is None:
        raise NoDisplayError(f"There is no display for a window ({user_site()}): {reason}. {_HEADLESS}")
    return glfw


def check_display() -> None:
    """Before another toolkit's window is opened. Other systems than Linux always have one."""
    if sys.platform == "linux":
        _started_glfw()


def _handles(glfw: Any, handle: Any) -> tuple[WindowSystem, int, int]:
    if sys.platform == "win32":
        return "win32", glfw.get_win32_window(handle), 0
    if sys.platform == "darwin":
        return "cocoa", glfw.get_cocoa_window(handle), 0
    # Each library has the functions of its own systems only, and one with both refuses those of the other.
    if hasattr(glfw, "get_wayland_display") and (display := attempt(glfw.get_wayland_display)[0]):
        return "wayland", glfw.get_wayland_window(handle), display
    return "x11", glfw.get_x11_window(handle), glfw.get_x11_display()


def _listen(glfw: Any, handle: Any) -> InputState:
    state = InputState()
    key_names = {
        code: name.removeprefix("KEY_").lower()
        for name, code in vars(glfw).items()
        if name.startswith("KEY_") and name not in ("KEY_LAST", "KEY_UNKNOWN")
    }

    def on_key(_window: Any, key: int, _scancode: int, action: int, _modifiers: int) -> None:
        if key in key_names and action != glfw.REPEAT:
            state.note_key(key_names[key], action == glfw.PRESS)

    def on_button(_window: Any, button: int, action: int, _modifiers: int) -> None:
        if button < len(_BUTTONS):
            state.note_button(_BUTTONS[button], action == glfw.PRESS)

    def on_move(_window: Any, x: float, y: float) -> None:
        state.pointer = x, y

    def on_char(_window: Any, code_point: int) -> None:
        state.note_text(chr(code_point))

    def on_scroll(_window: Any, _x: float, y: float) -> None:
        state.scroll += y

    glfw.set_key_callback(handle, on_key)
    glfw.set_mouse_button_callback(handle, on_button)
    glfw.set_cursor_pos_callback(handle, on_move)
    glfw.set_char_callback(handle, on_char)
    glfw.set_scroll_callback(handle, on_scroll)
    return state


def _checked_size(size: tuple[int, int]) -> tuple[int, int]:
    try:
        width, height = map(operator.index, size)
    except (TypeError, ValueError):
        width = height = 0
    if not (0 < width <= _MAX_SIDE and 0 < height <= _MAX_SIDE):
        raise GraphError(f"A window's size ({user_site()}) is two integers from 1 to {_MAX_SIDE}, not {size!r}.")
    return width, height
