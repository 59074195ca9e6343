"""What a renderer shows its frames on."""

from collections.abc import Callable
from contextlib import ExitStack
from functools import partial
from typing import Protocol, runtime_checkable
from weakref import WeakSet

from rendergraph.core.checks import Array, Size
from rendergraph.core.native import NativeWindow
from rendergraph.present.closing import PUT_OFF


@runtime_checkable
class Surface(Protocol):
    """What a `Renderer` shows its frames on, as a `Window` is. Any object with these three members is one.

    Close the renderer before the native window is destroyed.
    """

    @property
    def size(self) -> Size:
        """Width and height in pixels, asked for in every frame. While either is 0, frames are not shown."""

    @property
    def native(self) -> NativeWindow | None:
        """The window that gets a swapchain, asked for in every frame. With None, frames go to `present`."""

    def present(self, pixels: Array) -> None:
        """Show a frame: a new `(height, width, 4)` array of opaque 8-bit RGBA, in sRGB, with row 0 at the top."""


class Tenant(Protocol):
    """A renderer, as its surface knows it."""

    @property
    def is_busy(self) -> bool:
        """Whether this very thread is inside a call to its device."""

    def leave_window(self) -> None:
        """Give up the swapchain. The next frame makes another."""

    def close_renderer(self) -> None: ...


class Tenants:
    """The renderers of one surface. A window takes one swapchain at a time, and must outlive it."""

    def __init__(self) -> None:
        self.all: WeakSet[Tenant] = WeakSet()
        self.present: Tenant | None = None  # kept alive, so that its swapchain can be destroyed in time

    def vacate(self) -> None:
        if self.present:
            self.present.leave_window()

    def close(self, close_window: Callable[[], None]) -> None:
        """Close the renderers, and then the window: a swapchain must go before the window that it presents to."""
        with ExitStack() as afterwards:
            if any(tenant.is_busy for tenant in self.all):
                PUT_OFF.add(partial(self.close, close_window))
            else:
                afterwards.callback(close_window)
                afterwards.callback(self.vacate)
            for tenant in list(self.all):
                tenant.close_renderer()


class OwnSurface:
    """A surface of the library's own, which tells its renderers when its window goes."""

    def __init__(self) -> None:
        self._tenants = Tenants()


def tenants_of(surface: Surface) -> Tenants:
    return surface._tenants if isinstance(surface, OwnSurface) else Tenants()
