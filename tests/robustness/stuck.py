"""Work that never ends by itself, and real signals."""

import os
import signal
import threading
import time
from contextlib import contextmanager

import pytest

from rendergraph.vk.api import check, struct, vk

LONG = 20  # seconds: no correct wait comes near it on the slowest machine, and a wrong one lasts for ever


class Jam:
    """Holds up all later work of a device, behind a semaphore that only `clear` signals."""

    def __init__(self, device):
        gpu = self._gpu = device._gpu
        self._semaphore = gpu.create("Semaphore", "a jam", pNext=struct("SemaphoreTypeCreateInfo", semaphoreType=1))
        gpu.queue.submit([device._context.full_barrier.raw], [(self._semaphore.raw, 1)])

    def clear(self):
        if semaphore := vars(self).pop("_semaphore", None):
            info = struct("SemaphoreSignalInfo", semaphore=semaphore.raw, value=1)
            check(vk.vkSignalSemaphore(self._gpu.raw, info), "clear a jam")


@contextmanager
def jammed(device):
    """It clears itself in the end, so that a wait which Ctrl-C does not end fails the test and does not hang it."""
    jam = Jam(device)
    rescue = threading.Timer(LONG, jam.clear)
    rescue.start()
    try:
        yield jam
        assert rescue.is_alive(), "only the end of the work ended the wait"
    finally:
        rescue.cancel()
        jam.clear()


def press_ctrl_c(after=0.15):
    signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job starts with it ignored
    timer = threading.Timer(after, os.kill, (os.getpid(), signal.SIGINT))
    timer.start()
    return timer


@contextmanager
def ended_by_ctrl_c(after=0.15):
    timer = press_ctrl_c(after)
    try:
        with pytest.raises(KeyboardInterrupt):
            yield
    finally:
        timer.cancel()


def eventually(condition):
    deadline = time.monotonic() + LONG
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)
