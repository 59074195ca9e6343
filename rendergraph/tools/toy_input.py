"""The clock, the mouse and the keyboard, as Shadertoy gives them to a shader."""

import string
from datetime import datetime

import numpy as np

from rendergraph.graph.graph import Graph
from rendergraph.graph.texture import Texture
from rendergraph.present.ticks import Tick

# A browser's key codes, by GLFW's names.
_KEY_CODES = {
    **{key: ord(key.upper()) for key in string.ascii_lowercase + string.digits},
    **{f"kp_{n}": 96 + n for n in range(10)},
    **{f"f{n}": 111 + n for n in range(1, 13)},
    **{f"{side}_{key}": 16 + n for side in ("left", "right") for n, key in enumerate(("shift", "control", "alt"))},
    **{key: 32 + n for n, key in enumerate("space page_up page_down end home left up right down".split())},  # noqa: SIM905
    **{key: 186 + n for n, key in enumerate("semicolon equal comma minus period slash grave_accent".split())},  # noqa: SIM905
    **{key: 219 + n for n, key in enumerate(("left_bracket", "backslash", "right_bracket", "apostrophe"))},
    "backspace": 8,
    "tab": 9,
    "enter": 13,
    "insert": 45,
    "delete": 46,
}
_DOWN, _PRESSED, _TOGGLED = range(3)  # the rows of the keyboard's texture


class ToyInput:
    def __init__(self) -> None:
        self._keys = np.zeros((3, 256), np.uint8)
        self.keyboard = Texture(self._keys, mips=False)
        self._dragged_to = self._clicked_at = (0.0, 0.0)

    def feed(self, graph: Graph, tick: Tick, frame: int, height: int) -> None:
        now, dt = datetime.now(), tick.dt or 1 / 60
        midnight = now.replace(hour=0, minute=0, second=0, microsecond=0)
        graph["iDate"] = now.year, now.month - 1, now.day, (now - midnight).total_seconds()
        graph["iFrame"], graph["iTime"], graph["iTimeDelta"], graph["iFrameRate"] = frame, tick.time, dt, 1 / dt
        graph["iMouse"] = self._mouse(tick, height)
        self._follow_keys(tick)

    def _mouse(self, tick: Tick, height: int) -> tuple[float, ...]:
        """Where it was dragged to, and where that began: with x negative once it is let go, and y after a frame."""
        down, clicked = "left" in tick.buttons, "left" in tick.clicked
        if down:
            self._dragged_to = tick.mouse[0] // 1, (height - tick.mouse[1]) // 1
        if clicked:
            self._clicked_at = self._dragged_to
        x, y = self._clicked_at
        return *self._dragged_to, x if down else -x, y if clicked else -y

    def _follow_keys(self, tick: Tick) -> None:
        keys = np.zeros_like(self._keys)
        for row, names in (_DOWN, tick.keys), (_PRESSED, tick.pressed):
            keys[row, [_KEY_CODES[name] for name in names if name in _KEY_CODES]] = 255
        keys[_TOGGLED] = self._keys[_TOGGLED] ^ keys[_PRESSED]
        if not np.array_equal(keys, self._keys):
            self._keys = keys
            self.keyboard.update(keys)
