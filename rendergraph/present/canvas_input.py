"""A canvas's events as ticks."""

import string
import time
from collections import deque
from typing import Any

from rendergraph.core.checks import refuse
from rendergraph.present import qt, wx
from rendergraph.present.lookup import is_canvas
from rendergraph.present.ticks import InputState, Tick

_EVENTS = ("pointer_down", "pointer_up", "pointer_move", "wheel", "key_down", "key_up", "char")
_BUTTONS = {1: "left", 2: "right", 3: "middle"}
_MODIFIERS = {"Shift": "left_shift", "Control": "left_control", "Alt": "left_alt", "Meta": "left_super"}
_SIGNS = "grave_accent minus equal left_bracket right_bracket backslash semicolon apostrophe comma period slash"
# A canvas gives what a key types, with Shift and Ctrl applied, so one key may go down and come up under two names.
_KEYS = {
    **{chr(code): letter for code, letter in enumerate(string.ascii_lowercase, 1)},
    **{key: key.lower() for key in (*string.ascii_letters, *string.digits, *(f"F{n}" for n in range(1, 26)))},
    **dict(zip(")!@#$%^&*(", string.digits, strict=True)),
    **dict(zip("`-=[]\\;',./~_+{}|:\"<>?", _SIGNS.split() * 2, strict=True)),
    **{key: key.lower() for key in ("Backspace", "Delete", "End", "Enter", "Escape", "Home", "Insert", "Pause", "Tab")},
    **{f"Arrow{way}": way.lower() for way in ("Left", "Right", "Up", "Down")},
    **{f"{what}Lock": f"{what.lower()}_lock" for what in ("Caps", "Num", "Scroll")},
    "PageUp": "page_up",
    "PageDown": "page_down",
    "PrintScreen": "print_screen",
    " ": "space",
    "\r": "enter",
    **_MODIFIERS,
}
_MOST_EVENTS = 4096  # that wait for a tick
_FIRST_STEP = 1 / 30  # seconds
_SETTLING = 2  # frames after the last event, in which ImGui takes it up and lays out what it changed


class CanvasInput:
    """The mouse and the keyboard of a rendercanvas canvas, as ticks for `Camera.update` and `Overlay.frame`.

    Input asks the canvas for a frame, so one that draws on demand follows it and is otherwise idle.
    """

    def __init__(self, canvas: Any) -> None:
        if not is_canvas(canvas):
            raise refuse("CanvasInput", f"needs a canvas of rendercanvas, not {type(canvas).__name__}.")
        from rendergraph.present.canvas import widget_of

        self._canvas, self._state = canvas, InputState()
        self._events: deque[dict[str, Any]] = deque(maxlen=_MOST_EVENTS)
        self._start: float | None = None
        self._time, self._frames_owed, widget = 0.0, 0, widget_of(canvas)
        self._notch = 120 if qt.is_widget(widget) or wx.is_widget(widget) else 100
        canvas.add_event_handler(self._note, *_EVENTS)
        if wx.is_widget(widget):
            wx.report_every_key(widget)
        for toolkit in qt, wx:
            if toolkit.is_widget(widget):
                toolkit.on_losing_focus(widget, self._let_go)

    def tick(self) -> Tick:
        """What has happened since the last call. Call it once in the canvas's draw function."""
        state, now = self._state, time.perf_counter()
        self._start = now if self._start is None else self._start
        dt, self._time = now - self._start - self._time, now - self._start
        was_idle, before = not state.keys, state.pointer
        self._frames_owed = _SETTLING if self._events else max(self._frames_owed - 1, 0)
        while self._events and self._take(self._events[0], before):
            pass
        if was_idle and state.pressed:  # the key was not down through all the time that nothing was drawn
            dt = min(dt, _FIRST_STEP)
        if self._frames_owed or state.keys:
            self._canvas.request_draw()
        ratio = self._canvas.get_pixel_ratio()
        return state.take(self._time, dt, (state.pointer[0] * ratio, state.pointer[1] * ratio))

    def _note(self, event: dict[str, Any]) -> None:
        if self._events and event["event_type"] == self._events[-1]["event_type"] == "pointer_move":
            self._events.pop()
        self._events.append(event)
        self._canvas.request_draw()

    def _let_go(self) -> None:
        """Keys that come up elsewhere are never reported."""
        self._canvas.submit_event({"event_type": "key_up", "key": "", "modifiers": (), "all_keys": True})

    def _take(self, event: dict[str, Any], before: tuple[float, float]) -> bool:
        """Whether this tick has room for more. A drag is shown at both its ends, however few frames it lasted."""
        state, kind, button = self._state, event["event_type"], _BUTTONS.get(event.get("button", 0))
        if "x" in event:
            state.pointer = event["x"], event["y"]
        if kind == "pointer_up" and button in state.buttons and state.pointer != before:
            return False
        if (
            kind == "key_down"
            and len(event["key"] or "") > 1
            and (state.text or _KEYS.get(event["key"]) in state.pressed)
        ):
            return False  # a tick has no order, and Backspace must come after what it deletes
        self._events.popleft()
        if kind in ("pointer_down", "pointer_up") and button:
            state.note_button(button, kind == "pointer_down")
        elif kind == "wheel":
            state.scroll -= event["dy"] / self._notch
        elif kind == "char" and not event.get("is_composing"):
            state.text += "".join(filter(str.isprintable, event.get("data") or ""))
        elif event.get("all_keys"):
            state.keys.clear()
        elif kind in ("key_down", "key_up") and event["key"] in _KEYS:
            state.note_key(_KEYS[event["key"]], kind == "key_down")
        if kind.startswith("pointer") and event.get("modifiers") is not None:  # as after Alt-Tab
            state.keys -= {name for key, name in _MODIFIERS.items() if key not in event["modifiers"]}
        return kind not in ("pointer_down", "pointer_up")
