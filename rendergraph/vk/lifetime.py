"""Waiting for a device, and the end of it and of everything made from it.

An object lives for as long as Python refers to its `Handle`, and is destroyed once the GPU is done with it. A device
that is closed with work left, which the user would not wait for, keeps everything until that work ends.
"""

import sys
import threading
import time
import weakref
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from typing import Any, Protocol
from weakref import WeakSet

from rendergraph.core.errors import DeviceError
from rendergraph.vk.api import Raw, call_noting, vk
from rendergraph.vk.instance import Instance
from rendergraph.vk.queues import Queue

_Reference = weakref.ref[Any]  # to a handle

_CLOSED = "The device is closed. Make a new one."
_EXIT_PATIENCE = 2.0  # seconds for frames that nobody is left to look at


class Survivor(Protocol):
    """Part of a result, which users may hold after they have closed the device."""

    def leave_device(self) -> None:
        """Let go of every Vulkan object, and keep the content."""


class Lifetime:
    """The half of a `Gpu` that makes nothing."""

    instance: Instance
    raw: Raw
    queue: Queue
    transfer: Queue | None

    def __init__(self) -> None:
        self.lock = threading.RLock()
        self.unusable: str | None = None  # why, once it is closed, lost or inherited by a fork
        self.destroyers: dict[_Reference, Callable[[], object]] = {}
        self.dropped: deque[_Reference] = deque()  # the garbage collector adds to it, at any time
        self.retired: deque[tuple[int, _Reference]] = deque()  # with the last submission that may use each
        self.survivors: WeakSet[Survivor] = WeakSet()
        self.is_inherited = False  # by a fork, where its mapped memory is the parent's
        self._closing = self._closed = self._abandoned = False
        self._teardown: list[Callable[[], object]] = []

    def ensure_usable(self) -> None:
        if self.unusable:
            raise DeviceError(self.unusable)

    def on_teardown(self, action: Callable[[], object]) -> None:
        self._teardown.append(action)

    @property
    def live(self) -> int:
        return len(self.destroyers)

    def drop(self, reference: _Reference) -> None:
        self.dropped.append(reference)
        if self._closed:
            self.collect()

    def collect(self) -> None:
        """Destroy what was dropped and is no longer in flight. Each step can be done again after an exception."""
        with self.lock:
            if self._abandoned:
                return
            if self._closing:
                if self.settle(0):
                    self._finish_closing()
                return
            done = self.queue.submitted if self.unusable else self.queue.poll()
            if done < self.queue.submitted and self.queue.last_chance():
                return  # a driver may wait for running work before it destroys anything
            while self.dropped or (self.retired and self.retired[0][0] <= done):
                if self.dropped:
                    self.retired.append((self.queue.submitted, self.dropped[0]))
                    self.dropped.popleft()
                else:
                    self._destroy_oldest()
            if self._closed and not self.destroyers:
                self._tear_down()

    def _destroy_oldest(self) -> None:
        oldest = self.retired[0]
        if destroy := self.destroyers.get(oldest[1]):
            destroy()
            self.destroyers.pop(oldest[1], None)
        if self.retired and self.retired[0] is oldest:  # on a closed device, the garbage collector may have been here
            self.retired.popleft()

    def wait(self, timeout: float | None) -> bool:
        """Wait for what has been submitted so far. False if `timeout` seconds pass first."""
        queue, serial = self.queue, self.queue.submitted
        deadline = None if timeout is None else time.monotonic() + timeout
        with self._turn(timeout) as has_turn:  # another thread may be waiting too
            self.ensure_usable()
            if has_turn and queue.wait(serial, deadline):
                self.collect()
                self.instance.raise_reports()
        if queue.completed < serial:
            queue.give_up()
        return queue.completed >= serial

    @contextmanager
    def _turn(self, timeout: float | None) -> Iterator[bool]:
        """The lock, if it comes within `timeout` seconds."""
        taken: list[int] = []
        try:
            call_noting(taken, self.lock.acquire, True, -1 if timeout is None else timeout)
            yield bool(taken[0])
        finally:
            if any(taken):
                self.lock.release()

    def settle(self, patience: float | None = None) -> bool:
        """Wait for all work, as closing must. False if some is left, after `patience` seconds or for Ctrl-C's sake.

        What the user has given up waiting for gets only a moment more. So one Ctrl-C gets out of any number of `with`s.
        """
        if self.unusable:
            return not self._abandoned
        if isinstance(sys.exception(), KeyboardInterrupt) and not self.queue.last_chance():
            self.queue.give_up()
        limits = self.queue.last_chance(), None if patience is None else time.monotonic() + patience
        deadline = min(filter(None, limits), default=None)
        return all(queue.wait(queue.submitted, deadline) for queue in (self.queue, self.transfer) if queue)

    def close(self, patience: float | None = None) -> None:
        """The device goes with its last handle: now, unless a traceback holds some or its work is unfinished."""
        with self.lock:
            if self._closed or self._abandoned:
                return
            try:
                with suppress(DeviceError):  # the driver's own wait is left
                    if not self.settle(patience):
                        return
                self._finish_closing()
            finally:
                if not (self._closed or self._closing):
                    self._closing = True
                    with suppress(RuntimeError):  # no threads to spare, or the interpreter is ending
                        threading.Thread(target=self._close_when_idle, daemon=True).start()

    def _close_when_idle(self) -> None:
        while self._closing and not self._abandoned:
            time.sleep(0.1)
            with suppress(DeviceError):
                self.collect()

    def _finish_closing(self) -> None:
        if not vk.vkDeviceWaitIdle(self.raw) and not self.unusable:  # a lost frame must never count as done
            self.queue.completed = self.queue.submitted
        for survivor in list(self.survivors):
            survivor.leave_device()
        self._closed, self._closing, self.unusable = True, False, self.unusable or _CLOSED
        self.collect()
        for reference in list(self.destroyers):
            if handle := reference():
                weakref.finalize(handle, self.drop, reference).atexit = False

    def close_for_exit(self) -> bool:
        if isinstance(getattr(sys, "last_value", None), KeyboardInterrupt):  # that is why the program ends
            self.queue.give_up()
            patience = 0.1
        else:
            patience = _EXIT_PATIENCE
        with suppress(KeyboardInterrupt), self._turn(patience) as has_turn:
            if has_turn:
                self.close(patience)
                self._abandon(_CLOSED)  # before another thread's turn
        self._abandon(_CLOSED)
        return self._closed

    def disown(self, reason: str) -> None:
        self._abandoned = self.is_inherited = True
        self.unusable, self.lock = reason, threading.RLock()

    def _abandon(self, reason: str) -> None:
        """Destroy nothing from now on."""
        self._abandoned, self.unusable = True, self.unusable or reason

    def _tear_down(self) -> None:
        while self._teardown:
            self._teardown.pop()()

    def lose(self, error: DeviceError) -> None:
        self.unusable = str(error)
        self.wait_until_idle()  # it returns even now, and after it everything may be destroyed

    def wait_until_idle(self) -> int:
        """For work that no timeline follows. The call takes no time limit, so Ctrl-C can only leave it behind."""
        results: list[int] = []
        wait = partial(call_noting, results, vk.vkDeviceWaitIdle, self.raw)
        try:
            waiter = threading.Thread(target=wait, daemon=True)
            try:
                waiter.start()
            except RuntimeError:
                wait()
            while not results:
                waiter.join(0.1)
        except BaseException:
            self._abandon("The device was given up while its driver did not answer. Make a new one.")
            raise
        return results[0]
