"""A window as its system knows it."""

from dataclasses import KW_ONLY, dataclass
from typing import Literal, get_args

from rendergraph.core.checks import flag, whole
from rendergraph.core.errors import one_of

WindowSystem = Literal["x11", "wayland", "win32", "cocoa"]


@dataclass(frozen=True)
class NativeWindow:
    """The handles that a swapchain is made from, as integers. They cannot be checked: a wrong one may crash."""

    system: WindowSystem
    """One of "x11", "wayland", "win32" and "cocoa"."""
    window: int
    """The X11 `Window`, the `wl_surface*`, the `HWND`, or the `NSView*` or `NSWindow*`."""
    display: int = 0
    """Xlib's `Display*`, or the `wl_display*` that made the surface."""
    _: KW_ONLY
    vsync: bool = True
    """Whether frames wait for the display."""

    def __post_init__(self) -> None:
        one_of(self.system, get_args(WindowSystem), "NativeWindow: system")
        whole(self.window, "NativeWindow: window", 1, 2**64 - 1)
        whole(self.display, "NativeWindow: display", int(self.system in ("x11", "wayland")), 2**64 - 1)
        flag(self.vsync, "NativeWindow: vsync")
