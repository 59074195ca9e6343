"""A GLFW window and its input."""

from __future__ import annotations

import ctypes
import operator
import time
import warnings
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, Self

from rendergraph.core.errors import DeviceError, GraphError, user_site

_BUTTONS = ("left", "right", "middle")  # in GLFW's order
_IDLE_SECONDS = 0.1  # how long Ctrl-C can go unnoticed while the window is minimised
_MAX_SIDE = 16384
_HEADLESS = "To render without one, use rg.render(graph, (width, height)) or rg.Renderer(graph, (width, height))."


class NoDisplayError(DeviceError):
    """There is no window system to open a window on."""


@dataclass(frozen=True, slots=True)
class Tick:
    """The time and the input for one frame.

    Keys have GLFW's names in lower case: "w", "1", "space", "left_shift", "escape", "tab", "f1", "up". They name a
    place on a US keyboard; `text` follows the user's layout.
    """

    time: float = 0.0
    """Seconds since the first tick. The clock stops while the window is minimised."""
    dt: float = 0.0
    """Seconds since the last tick."""
    keys: frozenset[str] = frozenset()
    """The keys that are down, or were pressed since the last tick."""
    pressed: frozenset[str] = frozenset()
    """The keys that went down since the last tick. Auto-repeat does not count."""
    text: str = ""
    """The characters typed since the last tick."""
    mouse: tuple[float, float] = (0.0, 0.0)
    """The pointer, in pixels from the top left. During a drag it may lie outside the window."""
    buttons: frozenset[str] = frozenset()
    """Those of "left", "right" and "middle" that are down, or were clicked since the last tick."""
    scroll: float = 0.0
    """Notches of the wheel since the last tick; away from the user is positive."""
    clicked: frozenset[str] = frozenset()
    """The buttons that went down since the last tick."""


class Window:
    """A resizable window for a `Renderer` to present to. Without a display, making one raises `DeviceError`.

    `size` is asked for in screen units; on a dense display the window has more pixels than that.
    """

    def __init__(self, size: tuple[int, int], title: str = "rendergraph", *, vsync: bool = True) -> None:
        width, height = _checked_size(size)
        self._glfw = glfw = _start_glfw()
        self._title, self._vsync = str(title), bool(vsync)
        glfw.default_window_hints()
        glfw.window_hint(glfw.CLIENT_API, glfw.NO_API)
        self._handle, reason = _attempt(glfw.create_window, width, height, self._title, None, None)
        if not self._handle:
            raise DeviceError(f"A window ({user_site()}) cannot be opened: {reason}. {_HEADLESS}")
        self._events = _Events(glfw, self._handle)
        self._closed = False
        self._on_close: list[Callable[[], None]] = []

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
            x, y = glfw.get_cursor_pos(handle)
            units_x, units_y = glfw.get_window_size(handle)
            yield self._events.take(elapsed, dt, (x * width / max(units_x, 1), y * height / max(units_y, 1)))

    def close(self) -> None:
        """Close the window. Closing it again does nothing."""
        if self._closed:
            return
        try:
            while self._on_close:  # a swapchain must go before the window that it presents to
                self._on_close.pop()()
        finally:
            self._closed = True
            self._glfw.destroy_window(self._handle)
            self._glfw.poll_events()  # macOS leaves the window on screen until then

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def _create_surface(self, instance: int) -> int:
        """Make a VkSurfaceKHR, which the caller destroys. Both handles are plain addresses."""
        surface = ctypes.c_uint64()
        create = self._glfw.create_window_surface
        result, reason = _attempt(create, ctypes.c_void_p(instance), self.handle, None, ctypes.byref(surface))
        if result != 0:
            raise DeviceError(f"Vulkan cannot present to the window (VkResult {result}): {reason}. {_HEADLESS}")
        return surface.value


class _Events:
    """Gathers input between ticks. Polling the state instead would lose a press and release within one frame."""

    def __init__(self, glfw: Any, handle: Any) -> None:
        self._press, self._release = glfw.PRESS, glfw.RELEASE
        self._key_names = {
            code: name.removeprefix("KEY_").lower()
            for name, code in vars(glfw).items()
            if name.startswith("KEY_") and name not in ("KEY_LAST", "KEY_UNKNOWN")
        }
        self._keys: set[str] = set()
        self._pressed: set[str] = set()
        self._buttons: set[str] = set()
        self._clicked: set[str] = set()
        self._text, self._scroll = "", 0.0
        glfw.set_key_callback(handle, self._on_key)
        glfw.set_mouse_button_callback(handle, self._on_button)
        glfw.set_char_callback(handle, self._on_char)
        glfw.set_scroll_callback(handle, self._on_scroll)

    def take(self, elapsed: float, dt: float, mouse: tuple[float, float]) -> Tick:
        keys, buttons = frozenset(self._keys | self._pressed), frozenset(self._buttons | self._clicked)
        pressed, clicked = frozenset(self._pressed), frozenset(self._clicked)
        tick = Tick(elapsed, dt, keys, pressed, self._text, mouse, buttons, self._scroll, clicked)
        self._pressed, self._clicked, self._text, self._scroll = set(), set(), "", 0.0
        return tick

    def _on_key(self, _window: Any, key: int, _scancode: int, action: int, _modifiers: int) -> None:
        if key in self._key_names:
            self._note(self._key_names[key], action, self._keys, self._pressed)

    def _on_button(self, _window: Any, button: int, action: int, _modifiers: int) -> None:
        if button < len(_BUTTONS):
            self._note(_BUTTONS[button], action, self._buttons, self._clicked)

    def _on_char(self, _window: Any, code_point: int) -> None:
        self._text += chr(code_point)

    def _on_scroll(self, _window: Any, _x: float, y: float) -> None:
        self._scroll += y

    def _note(self, name: str, action: int, held: set[str], fresh: set[str]) -> None:
        if action == self._press:
            held.add(name)
            fresh.add(name)
        elif action == self._release:
            held.discard(name)


def _checked_size(size: tuple[int, int]) -> tuple[int, int]:
    try:
        width, height = map(operator.index, size)
    except (TypeError, ValueError):
        width = height = 0
    if not (0 < width <= _MAX_SIDE and 0 < height <= _MAX_SIDE):
        raise GraphError(f"A window's size ({user_site()}) is two integers from 1 to {_MAX_SIDE}, not {size!r}.")
    return width, height


def _start_glfw() -> Any:
    try:
        import glfw
    except ImportError as error:
        raise NoDisplayError(f"A window ({user_site()}) needs GLFW: {error} {_HEADLESS}") from error
    started, reason = _attempt(glfw.init)
    if not started:
        raise NoDisplayError(f"There is no display for a window ({user_site()}): {reason}. {_HEADLESS}")
    return glfw


def _attempt(function: Callable[..., Any], *arguments: object) -> tuple[Any, str]:
    """Call GLFW, and return the result with the reason for a failure, which its binding gives as a warning."""
    with warnings.catch_warnings(record=True, action="always") as caught:
        result = function(*arguments)
    return result, "; ".join(str(warning.message) for warning in caught or ()) or "GLFW gives no reason"


def create_surface(window: Window, instance: int) -> int:
    return window._create_surface(instance)


def closing_with(window: Window) -> list[Callable[[], None]]:
    """What is called before the window goes. A renderer adds itself, and takes itself out."""
    return window._on_close
