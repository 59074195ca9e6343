"""A canvas of the rendercanvas package as a `Surface`."""

import sys
import weakref
from typing import Any

from rendercanvas.contexts import BaseContext

from rendergraph.core.checks import Array, Size
from rendergraph.core.errors import DeviceError, user_site
from rendergraph.core.native import NativeWindow, WindowSystem
from rendergraph.present import qt, wx
from rendergraph.present.signals import interruptible
from rendergraph.present.surface import OwnSurface


class SwapchainContext(BaseContext):  # type: ignore[misc]
    """Tells a canvas that its window is drawn to directly."""

    present_methods = ("screen",)

    def __init__(self, present_info: dict[str, Any]) -> None:
        super().__init__(present_info)
        system: WindowSystem = "win32" if sys.platform == "win32" else "cocoa"
        if "display" in present_info:
            system = present_info["platform"]
        handles = present_info["window"], present_info.get("display", 0)
        self.native = NativeWindow(system, *handles, vsync=present_info["vsync"])

    def _rc_present(self, *, force_sync: bool = False) -> dict[str, str]:
        return {"method": "screen"}


class CanvasSurface(OwnSurface):
    def __init__(self, widget: Any) -> None:
        super().__init__()
        self._widget, self._is_qt = widget, qt.is_widget(widget)
        self._context = _context_of(widget)
        self._native: NativeWindow | None = getattr(self._context, "native", None)
        if self._is_qt and self._native:
            qt.before_losing_window(widget, self._tenants.vacate)
        if self._is_qt:
            qt.close_when_destroyed(widget)
        if wx.is_widget(widget) and not self._native:
            wx.pause_between_frames(widget)
        self._alive, self._toolkits_close = weakref.ref(widget), widget._rc_close
        widget._rc_close = self._close  # its "close" event comes after its window is destroyed
        widget._draw_and_present = interruptible()(widget._draw_and_present)

    def _close(self) -> None:
        if self._alive() is None:  # this is the garbage collector, which may have come anywhere
            self._close_window()
        else:
            self._tenants.close(self._close_window)

    def _close_window(self) -> None:
        if not qt.is_destroyed(self._widget):
            self._toolkits_close()

    @property
    def size(self) -> Size:
        width, height = self._widget.get_physical_size()
        return width, height

    @property
    def native(self) -> NativeWindow | None:
        return qt.window_now(self._widget, self._native) if self._is_qt and self._native else self._native

    def present(self, pixels: Array) -> None:
        if not self._native:  # or its window is not on the screen
            self._context.set_bitmap(pixels)


def widget_of(canvas: Any) -> Any:
    """A toolkit's top-level canvas is a frame around the real one."""
    widget = getattr(canvas, "_subwidget", canvas)
    if qt.is_destroyed(widget):
        raise DeviceError(f"The canvas is used ({user_site()}) after Qt destroyed it, which closed it.")
    return widget


def surface_of(canvas: Any) -> CanvasSurface:
    if canvas.get_closed():
        raise DeviceError(f"The canvas is used ({user_site()}) after it was closed.")
    widget = widget_of(canvas)
    if not hasattr(widget, "rendergraph_surface"):
        widget.rendergraph_surface = CanvasSurface(widget)
    surface: CanvasSurface = widget.rendergraph_surface
    return surface


def _may_lend_window(widget: object, *, insisted: bool) -> bool:
    """rendercanvas offers some handles that cannot be drawn to."""
    if qt.is_widget(widget):
        return qt.lends_window(insisted=insisted)
    return not wx.is_widget(widget) or wx.lends_window()


def _context_of(widget: Any) -> Any:
    asked = widget._present_method
    if widget._canvas_context is not None:
        raise DeviceError(f"The canvas ({user_site()}) is already drawn to by something else. Give each its own.")
    if asked != "bitmap" and _may_lend_window(widget, insisted=asked == "screen"):
        try:
            return widget.get_context(SwapchainContext)
        except TypeError:  # as it says that it has no window
            pass
    try:
        if asked != "screen":
            return widget.get_bitmap_context()
    except TypeError:
        pass
    raise DeviceError(f"The canvas ({user_site()}) cannot be shown with present_method={asked!r}. Leave that out.")
