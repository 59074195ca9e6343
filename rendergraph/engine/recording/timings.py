"""GPU time and statistics for each pass, collected without a stall."""

from rendergraph.core.names import Named
from rendergraph.engine.recording.replay import Recording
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
            for queries in finished[-1].stamps, finished[-1].counters:
                if queries:
                    queries.fetch()
            self._latest = finished[-1]
        del self._running[: len(finished)]

    def seconds(self, frame: int) -> dict[str, float]:
        self.next_frame, self._watched_until = frame, frame + _INTERVAL
        self.collect(self._queue.poll())
        totals = Named[str, float](lacks="no finished frame has timed the pass")
        if self._latest and self._latest.stamps:
            for name, seconds in zip(self._latest.steps, self._latest.stamps.seconds().tolist(), strict=True):
                totals[name] = totals.get(name, 0) + seconds
        return totals

    def statistics(self) -> dict[str, PassStatistics]:
        self.collect(self._queue.poll())
        counts = self._latest.counters.results() if self._latest and self._latest.counters else {}
        return Named(counts, "no finished frame has run, with statistics=True, the pass")
