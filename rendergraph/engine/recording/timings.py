"""GPU time and statistics for each pass, collected without a stall."""

from rendergraph.core.names import Named
from rendergraph.engine.recording.recorder import Recording
from rendergraph.vk.queues import Queue
from rendergraph.vk.statistics import PassStatistics

_INTERVAL = 100  # frames between timed ones while nobody asks, and how long asking keeps all of them timed


class Timings:
    def __init__(self, queue: Queue) -> None:
        self._queue = queue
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
            finished[-1].fetch()
            self._latest = finished[-1]
        del self._running[: len(finished)]

    def seconds(self, frame: int) -> dict[str, float]:
        self.next_frame, self._watched_until = frame, frame + _INTERVAL
        self.collect(self._queue.poll())
        return Named(self._latest.seconds() if self._latest else {}, "no finished frame has timed the pass")

    def statistics(self) -> dict[str, PassStatistics]:
        self.collect(self._queue.poll())
        counts = self._latest.statistics() if self._latest else {}
        return Named(counts, "no finished frame has run, with statistics=True, the pass")
