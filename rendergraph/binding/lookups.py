"""The graph's names as one pass sees them. Each look is noted, misses too, since those decide how it is bound."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any, TypeVar

from rendergraph.binding.counters import WithCounters
from rendergraph.core.declarations import ImageDeclaration
from rendergraph.graph.model import PassState
from rendergraph.graph.values import kind_of

_V = TypeVar("_V")


class Noted(Mapping[str, _V]):
    """A view of a dict that can tell later whether it would still give the same answers. `gist` is what counts."""

    def __init__(self, table: Mapping[str, _V], gist: Callable[[Any], object] = lambda value: value) -> None:
        self._table, self._gist = table, gist
        self._seen: dict[str, object] = {}
        self._listed: list[str] | None = None

    def __contains__(self, key: Any) -> bool:
        self._seen[key] = self._gist(self._table.get(key))
        return key in self._table

    def __getitem__(self, key: str) -> _V:
        self.__contains__(key)
        return self._table[key]

    def get(self, key: str, default: Any = None) -> Any:
        return self._table[key] if self.__contains__(key) else default

    def __iter__(self) -> Iterator[str]:
        self._listed = list(self._table)
        return iter(self._listed)

    def __len__(self) -> int:
        return len(self._table)

    def still_holds(self) -> bool:
        table, gist = self._table, self._gist
        same_names = self._listed is None or self._listed == list(table)
        return same_names and all(gist(table.get(key)) == seen for key, seen in self._seen.items())


def _identity(image: ImageDeclaration | None) -> object:
    """It stays through `Graph.resize`, since binding never looks at sizes."""
    return image and image.identity


class Lookups:
    def __init__(self, owner: PassState) -> None:
        graph = owner.graph
        self.space = graph.space
        self.images, self.buffers = Noted(graph.images, _identity), Noted(WithCounters(graph.buffers))
        stores = *(group.store for group in reversed(owner.groups)), graph.store  # those around the pass, nearest first
        self.scopes = [(store, Noted(store.values, kind_of)) for store in stores]

    def still_hold(self) -> bool:
        values = (noted for _, noted in self.scopes)
        return self.images.still_holds() and self.buffers.still_holds() and all(map(Noted.still_holds, values))
