"""The input of one frame, and what gathers it."""

from dataclasses import dataclass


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
    """Gathers input between ticks. Polling instead would lose a press and release within one frame."""

    def __init__(self) -> None:
        self.keys: set[str] = set()
        self.pressed: set[str] = set()
        self.buttons: set[str] = set()
        self.clicked: set[str] = set()
        self.text, self.scroll = "", 0.0
        self.pointer = 0.0, 0.0  # in the toolkit's logical units

    def note_key(self, name: str, down: bool) -> None:
        _note(name, down, self.keys, self.pressed)

    def note_button(self, name: str, down: bool) -> None:
        _note(name, down, self.buttons, self.clicked)

    def take(self, elapsed: float, dt: float, mouse: tuple[float, float]) -> Tick:
        keys, buttons = frozenset(self.keys | self.pressed), frozenset(self.buttons | self.clicked)
        pressed, clicked = frozenset(self.pressed), frozenset(self.clicked)
        tick = Tick(elapsed, dt, keys, pressed, self.text, mouse, buttons, self.scroll, clicked)
        self.pressed, self.clicked, self.text, self.scroll = set(), set(), "", 0.0
        return tick


def _note(name: str, down: bool, held: set[str], fresh: set[str]) -> None:
    if down:
        held.add(name)
        fresh.add(name)
    else:
        held.discard(name)
