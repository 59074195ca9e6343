"""Closes that come in the middle of a call to a device: from the user's function, or from a signal's handler."""

import threading
from collections.abc import Callable
from contextlib import ExitStack


class _PutOff(threading.local):
    """Each thread has its own, since a window must be destroyed by the thread that asked for that."""

    closes: ExitStack | None = None

    def add(self, close: Callable[[], None]) -> None:
        """`close` must put itself off again if it is still too soon, as it is after a call within a call."""
        self.closes = self.closes or ExitStack()
        self.closes.callback(close)

    def catch_up(self) -> None:
        closes, self.closes = self.closes, None
        if closes:
            closes.close()


PUT_OFF = _PutOff()


def is_held_here(lock: object) -> bool:
    """Whether this very thread holds a device's lock."""
    return bool(lock._is_owned())  # type: ignore[attr-defined]
