"""What rendercanvas leaves unsaid about a Qt widget. It has chosen the binding: PySide or PyQt."""

import sys
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from rendergraph.core.native import NativeWindow


def _backend() -> Any:
    return sys.modules.get("rendercanvas.qt")


def is_widget(canvas: object) -> bool:
    return _backend() is not None and isinstance(canvas, _backend().QRenderWidget)


def lends_window(*, insisted: bool) -> bool:
    """Under Wayland, a widget's id is its surface only from Qt 6.9. Platforms such as "offscreen" have no windows."""
    platform = _backend().QtGui.QGuiApplication.platformName()
    if platform == "wayland":
        return insisted and _backend().qt_version_info >= (6, 9)
    return platform in ("xcb", "windows", "cocoa")


def window_now(widget: Any, first: NativeWindow) -> NativeWindow | None:
    """A widget gets another window when it is docked, or closed and shown again. None while it is not on the screen."""
    window = widget.windowHandle()
    if window is None or not window.isExposed():
        return None
    number = int(window.winId())
    return first if number == first.window else replace(first, window=number)


def before_losing_window(widget: Any, action: Callable[[], None]) -> None:
    kinds = _backend().QtCore.QEvent.Type
    _on(widget, (kinds.PlatformSurface, kinds.Hide), action)  # under Wayland, hiding destroys the surface


def on_losing_focus(widget: Any, action: Callable[[], None]) -> None:
    _on(widget, (_backend().QtCore.QEvent.Type.FocusOut,), action)


def _on(widget: Any, kinds: tuple[object, ...], action: Callable[[], None]) -> None:
    def event_filter(_self: object, _target: object, event: Any) -> bool:
        if event.type() in kinds:
            action()
        return False

    listener = type("Listener", (_backend().QtCore.QObject,), {"eventFilter": event_filter})
    widget.installEventFilter(listener(widget))
