"""What becomes of devices when the process forks or ends."""

import atexit
import ctypes
import os
import sys
from contextlib import suppress
from typing import Protocol

from rendergraph.core.errors import DeviceError

_FORKED = (
    "This process was forked after a Vulkan device was made, and drivers do not survive that. "
    'Start workers with multiprocessing.get_context("spawn").'
)


class OpenDevice(Protocol):
    def disown(self, reason: str) -> None:
        """It is the parent's. Never call the driver for it again."""

    def close_for_exit(self) -> bool:
        """False if the driver is still at work."""


class _Process:
    def __init__(self) -> None:
        self.open: set[OpenDevice] = set()  # held here, since each holds memory that its GPU may be writing
        self.has_driver = self.is_fork = False


_process = _Process()


def refuse_if_forked() -> None:
    if _process.is_fork:
        raise DeviceError(_FORKED)


def arrive(device: OpenDevice) -> None:
    _process.has_driver = True
    _process.open.add(device)


def depart(device: OpenDevice) -> None:
    _process.open.discard(device)


def _after_fork() -> None:
    if _process.has_driver:
        _process.is_fork = True
        for device in list(_process.open):
            device.disown(_FORKED)
        _skip_exit_handlers()


@atexit.register
def _before_exit() -> None:
    """While the interpreter is taken apart, the loader may go before the last handle does."""
    busy = [device for device in list(_process.open) if not device.close_for_exit()]
    if busy and not _process.is_fork:
        ctypes.pythonapi.Py_IncRef(ctypes.py_object(busy))  # their memory stays mapped to the very end
        _skip_exit_handlers()


def _skip_exit_handlers() -> None:
    """End the process, with its status, once Python has finished and before C's exit handlers so far would run.

    Those of a driver or a layer wait for its threads, or free what they use. In a fork the threads are gone, and with a
    stuck GPU they never end. Only glibc tells a handler the status.
    """
    if sys.platform == "linux":
        libc = ctypes.CDLL(None)
        with suppress(AttributeError):
            libc.on_exit(libc["_exit"], None)
            libc["__cxa_atexit"](libc.fflush, None, None)  # the last to be added is the first to run


if sys.platform != "win32":
    os.register_at_fork(after_in_child=_after_fork)
