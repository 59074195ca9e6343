"""Ctrl-C while a canvas draws.

rendercanvas answers it by closing every canvas from inside the signal's handler. That would end no wait, and would
close a renderer in the middle of its frame.
"""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any


@contextmanager
def interruptible() -> Iterator[None]:
    """A signal ends the block as Ctrl-C usually does, and reaches rendercanvas after that."""
    numbers = (signal.SIGINT, signal.SIGTERM) if threading.current_thread() is threading.main_thread() else ()
    handlers: dict[int, Any] = {number: signal.getsignal(number) for number in numbers}
    theirs = {number: each for number, each in handlers.items() if "rendercanvas" in getattr(each, "__module__", "")}
    caught: list[int] = []

    def interrupt(number: int, _frame: object) -> None:
        caught.append(number)
        raise KeyboardInterrupt

    try:
        for number in theirs:
            signal.signal(number, interrupt)
        yield
    except KeyboardInterrupt:
        if not caught:
            raise
    finally:
        for number, handler in theirs.items():
            if signal.getsignal(number) is interrupt:  # its loop may have stopped, and put back the program's own
                signal.signal(number, handler)
    if caught:
        theirs[caught[0]](caught[0], None)
