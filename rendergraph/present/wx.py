"""What rendercanvas leaves unsaid about a wx widget."""

import sys
from collections.abc import Callable
from typing import Any


def _backend() -> Any:
    return sys.modules.get("rendercanvas.wx")


def is_widget(canvas: object) -> bool:
    return _backend() is not None and isinstance(canvas, _backend().WxRenderWidget)


def lends_window() -> bool:
    """Under GTK, a widget has no window of its own."""
    return sys.platform != "linux"


def pause_between_frames(widget: Any) -> None:
    """rendercanvas chains late frames by `CallAfter`, and wx neither paints nor takes input until that chain ends."""
    widget._rc_request_draw = lambda: _backend().wx.CallLater(1, widget._time_to_draw)


def report_every_key(widget: Any) -> None:
    """rendercanvas drops what wx calls a repeat. Under GTK, wx 4.2 says that of presses and releases at random."""
    report, held = widget._key_event, set[int]()

    def key_event(kind: str, event: Any, typed: str | None) -> None:
        code = event.GetKeyCode()
        is_repeat = kind == "key_down" and code in held
        (held.add if kind == "key_down" else held.discard)(code)
        event.IsAutoRepeat = lambda: is_repeat
        report(kind, event, typed)

    widget._key_event = key_event
    on_losing_focus(widget, held.clear)


def on_losing_focus(widget: Any, action: Callable[[], None]) -> None:
    def handle(event: Any) -> None:
        action()
        event.Skip()

    widget.Bind(_backend().wx.EVT_KILL_FOCUS, handle)
