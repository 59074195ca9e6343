"""GPU time and statistics for each pass, collected without a stall."""

import threading

from rendergraph.core.names import Named
from rendergraph.engine.recording.recorder import Recording
from rendergraph.engine.slots import Slots
from rendergraph.vk.gpu import Gpu
from rendergraph.vk.statistics import PassStatistics

_INTERVAL = 100  # frames between timed ones while nobody asks, and how long asking keeps all of them timed


class Timings:
    def __init__(self, gpu: Gpu, slots: Slots) -> None:
        self._gpu, self._slots = gpu, slots
        self._figures = threading.RLock()  # they are read without the device's lock. Nobody waits while holding this.
        self.next_frame = 0  # the next one to be timed
        self._watched_until = -1
        self._running: list[tuple[int, Recording]] = []
        self._latest: Recording | None = None

    def note(self, frame: int, serial: int, recording: Recording) -> None:
        """A timed frame was submitted."""
        self._running.append((serial, recording))
        self.next_frame = frame + (1 if frame < self._watched_until else _INTERVAL)

    def collect(self, completed: int) -> None:
        """Call this before a timed frame is submitted, which overwrites what its slot measured last."""
        finished = [recording for serial, recording in self._running if serial <= completed]
        if finished and not any(r is finished[-1] and s > completed for s, r in self._running):
            with self._figures:
                finished[-1].fetch()
                self._latest = finished[-1]
        del self._running[: len(finished)]

    def seconds(self) -> dict[str, float]:
        frame = self._slots.frames
        self.next_frame, self._watched_until = frame, frame + _INTERVAL
        self._collect_if_free()
        with self._figures:
            return Named(self._latest.seconds() if self._latest else {}, "no finished frame has timed the pass")

    def statistics(self) -> dict[str, PassStatistics]:
        self._collect_if_free()
        with self._figures:
            counts = self._latest.statistics() if self._latest else {}
        return Named(counts, "no finished frame has run, with statistics=True, the pass")

    def _collect_if_free(self) -> None:
        """Another thread may hold the lock while it waits for a frame. The last figures must then do."""
        gpu = self._gpu
        if gpu.lock.acquire(blocking=False):
            try:
                gpu.ensure_usable()
                self.collect(gpu.queue.poll())
            finally:
                gpu.lock.release()
