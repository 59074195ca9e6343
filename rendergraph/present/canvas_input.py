"""A canvas's events as ticks."""

import string
import time
from collections import deque
from collections.abc import Iterable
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
_TYPING = {*string.ascii_lowercase, *string.digits, *_SIGNS.split()}  # whose names follow the layout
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
        self._held: dict[object, str | None] = {}  # the name under which each key went down
        self._start: float | None = None
        self._time, self._frames_owed, widget = 0.0, 0, widget_of(canvas)
        self._notch = 120 if qt.is_widget(widget) or wx.is_widget(widget) else 100
        canvas.add_event_handler(self._note, *_EVENTS)
        if qt.is_widget(widget):
            qt.identify_keys(widget)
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
        self._frames_owed = max(self._frames_owed - 1, _SETTLING if self._events else 0)
        while self._events and not state.waiting and self._take(self._events[0], before):
            pass
        if state.pressed or state.waiting:  # ImGui takes several frames for a key, so it falls behind in a burst
            self._frames_owed += _SETTLING + 1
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
        self._events.popleft()
        if kind in ("pointer_down", "pointer_up") and button:
            state.note_button(button, kind == "pointer_down")
        elif kind == "wheel":
            state.scroll -= event["dy"] / self._notch
        elif kind == "char" and not event.get("is_composing"):
            state.note_text("".join(filter(str.isprintable, event.get("data") or "")))
        elif event.get("all_keys"):
            self._release(self._held)
        elif kind in ("key_down", "key_up"):
            self._take_key(event)
        if kind.startswith("pointer"):
            self._release_modifiers(event)
        return kind not in ("pointer_down", "pointer_up")

    def _take_key(self, event: dict[str, Any]) -> None:
        """A release ends the press of the same key, whatever a modifier or a change of layout has made of its name."""
        name = _KEYS.get(event.get("plain_key") or event["key"])
        key = event.get("scan_code") or name or event["key"]
        if event["event_type"] == "key_down":
            self._release([key])  # if its last release was lost
            self._held[key] = name
            if name:
                self._state.note_key(name, True)
        elif key in self._held or "scan_code" in event:
            self._release([key])
        else:  # a browser does not say which key this is, so let go of all that it can be
            self._release_modifiers(event)
            if len(event["key"] or "") == 1 or event["key"] == "Dead":
                self._release(key for key, name in self._held.items() if name is None or name in _TYPING)

    def _release_modifiers(self, event: dict[str, Any]) -> None:
        """Those that the event says are up, as after Alt-Tab."""
        if event.get("modifiers") is not None:
            up = {name for key, name in _MODIFIERS.items() if key not in event["modifiers"]}
            self._release(key for key, name in self._held.items() if name in up)

    def _release(self, keys: Iterable[object]) -> None:
        for key in list(keys):
            if (name := self._held.pop(key, None)) and name not in self._held.values():  # as the other Shift is
                self._state.note_key(name, False)
