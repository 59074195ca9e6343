"""What rendercanvas leaves unsaid about a Qt widget. It has chosen the binding: PySide or PyQt."""

import sys
import weakref
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from rendergraph.core.native import NativeWindow


def _backend() -> Any:
    return sys.modules.get("rendercanvas.qt")


def is_widget(canvas: object) -> bool:
    return _backend() is not None and isinstance(canvas, _backend().QRenderWidget)


def is_destroyed(canvas: Any) -> bool:
    """Python's half of a widget outlives Qt's."""
    if not is_widget(canvas):
        return False
    try:
        canvas.objectName()
    except RuntimeError:
        return True
    return hasattr(canvas, "rendergraph_destroyed")


def close_when_destroyed(widget: Any) -> None:
    """A widget that goes with its parent gets no close event."""
    alive = weakref.ref(widget)

    def close() -> None:
        if (canvas := alive()) is not None:
            canvas.rendergraph_destroyed = True  # the binding may not know yet
            canvas.close()

    widget.destroyed.connect(close)


def identify_keys(widget: Any) -> None:
    """rendercanvas names a key by its text, which Ctrl and Shift change. This adds which key it is to its events."""
    report, keys = widget._key_event, _backend().Keys
    names = {code: chr(code) for code in range(ord(" "), ord("~") + 1)} | {int(keys.Key_Backtab): "Tab"}

    def key_event(kind: str, event: Any) -> None:
        code = event.nativeScanCode() or event.nativeVirtualKey() or event.key()  # macOS has no scan codes
        more, submit = {"scan_code": code, "plain_key": names.get(event.key())}, widget.submit_event
        widget.submit_event = lambda fields: submit(fields | more)
        try:
            report(kind, event)
        finally:
            widget.submit_event = submit

    widget._key_event = key_event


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
