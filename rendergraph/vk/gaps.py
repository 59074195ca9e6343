"""The free ranges of a pool's blocks. Taking or giving one back never looks through the others."""

from bisect import bisect_left, insort

from rendergraph.core.rounding import round_up

Place = tuple[int, int]  # a block's number, and an offset in it


class Gaps:
    def __init__(self) -> None:
        self._by_size: list[tuple[int, int, int]] = []  # (bytes, block, start), sorted
        self._ends: dict[Place, int] = {}  # by where they start
        self._starts: dict[Place, int] = {}  # by where they end

    def take(self, nbytes: int, alignment: int) -> Place | None:
        """From the smallest gap that is large enough; if that is badly aligned, from one that fits wherever it lies."""
        for wanted in nbytes, nbytes + alignment - 1:
            if (index := bisect_left(self._by_size, (wanted,))) == len(self._by_size):
                break
            size, block, start = self._by_size[index]
            if (offset := round_up(start, alignment)) + nbytes <= start + size:
                self.remove(block, start, start + size)
                self.add(block, start, offset)
                self.add(block, offset + nbytes, start + size)
                return block, offset
        return None

    def give(self, block: int, start: int, end: int) -> int:
        """Join a range with the gaps beside it, and return the size of the gap that it is now part of."""
        first, last = self._starts.get((block, start), start), self._ends.get((block, end), end)
        self.remove(block, first, start)
        self.remove(block, end, last)
        self.add(block, first, last)
        return last - first

    def add(self, block: int, start: int, end: int) -> None:
        if start < end:
            insort(self._by_size, (end - start, block, start))
            self._ends[block, start], self._starts[block, end] = end, start

    def remove(self, block: int, start: int, end: int) -> None:
        if start < end:
            del self._by_size[bisect_left(self._by_size, (end - start, block, start))]
            del self._ends[block, start], self._starts[block, end]
