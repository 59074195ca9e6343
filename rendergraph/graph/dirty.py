"""Which numbers were assigned since a renderer's last frame, so that it writes only those."""

from typing import Any

from rendergraph.graph.addresses import ValueKey


class DirtyValues:
    def __init__(self) -> None:
        self.values: set[ValueKey] = set()
        self.resized: set[ValueKey] = set()  # those of `values` that may have another shape
        self.rows: dict[ValueKey, set[int]] = {}  # for values of single draws, the draws' numbers
        self.abandoned = False


class Watchers(list[DirtyValues]):
    """One entry for each renderer of a graph. A copy or a pickle has none."""

    def __reduce_ex__(self, protocol: Any) -> tuple[Any, ...]:
        return Watchers, ()

    def subscribe(self) -> DirtyValues:
        self.prune()
        self.append(dirty := DirtyValues())
        return dirty

    def prune(self) -> None:
        self[:] = [dirty for dirty in self if not dirty.abandoned]
