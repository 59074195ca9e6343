"""The input of one frame, and what gathers it."""

from collections import deque
from dataclasses import dataclass

EDITING_KEYS = frozenset(
    {"left", "right", "up", "down", "home", "end", "page_up", "page_down"}
    | {"backspace", "delete", "insert", "enter", "kp_enter", "tab", "escape"}
)
_CHORD_KEYS = frozenset(f"{side}_{key}" for side in ("left", "right") for key in ("control", "alt", "super"))
_MODIFIERS = _CHORD_KEYS | {"left_shift", "right_shift"}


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


class InputState:
    """Gathers input between ticks. Polling instead would lose a press and release within one frame.

    A tick has no order. So where order matters to a text field, the rest of the keyboard's input waits for the next.
    """

    def __init__(self) -> None:
        self.keys: set[str] = set()
        self.pressed: set[str] = set()
        self.buttons: set[str] = set()
        self.clicked: set[str] = set()
        self.text, self.scroll = "", 0.0
        self.pointer = 0.0, 0.0  # in the toolkit's logical units
        self.waiting: deque[tuple[str, bool | None]] = deque()  # a key and whether it went down, or text and None
        self._has_command = False  # an editing key, or a chord such as Ctrl+A

    def note_key(self, name: str, down: bool) -> None:
        self.waiting.append((name, down))
        self._admit()

    def note_text(self, text: str) -> None:
        if text:
            self.waiting.append((text, None))
            self._admit()

    def note_button(self, name: str, down: bool) -> None:
        _note(name, down, self.buttons, self.clicked)

    def take(self, elapsed: float, dt: float, mouse: tuple[float, float]) -> Tick:
        keys, buttons = frozenset(self.keys | self.pressed), frozenset(self.buttons | self.clicked)
        pressed, clicked = frozenset(self.pressed), frozenset(self.clicked)
        tick = Tick(elapsed, dt, keys, pressed, self.text, mouse, buttons, self.scroll, clicked)
        self.pressed, self.clicked, self.text, self.scroll = set(), set(), "", 0.0
        self._has_command = False
        self._admit()
        return tick

    def _admit(self) -> None:
        while self.waiting and not self._must_wait(*self.waiting[0]):
            what, down = self.waiting.popleft()
            if down is None:
                self.text += what
            else:
                self._has_command |= down and self._is_command(what)
                _note(what, down, self.keys, self.pressed)

    def _is_command(self, key: str) -> bool:
        return key in EDITING_KEYS or (key not in _MODIFIERS and not self.keys.isdisjoint(_CHORD_KEYS))

    def _must_wait(self, what: str, down: bool | None) -> bool:
        tapped = self.pressed - self.keys  # which the tick will show as down
        if down is None:
            return self._has_command or bool(tapped & _CHORD_KEYS)
        if what in _MODIFIERS:
            return self._has_command or bool(self.text and what in _CHORD_KEYS)
        if down and self._is_command(what):
            return self._has_command or bool(self.text or tapped & _MODIFIERS)
        return down and what in self.pressed and len(what) > 1 and what != "space"  # F1 twice is two presses


def _note(name: str, down: bool, held: set[str], fresh: set[str]) -> None:
    if down:
        held.add(name)
        fresh.add(name)
    else:
        held.discard(name)
