"""The graph's names as one pass sees them. Each look is noted, misses too, since those decide how it is bound."""

from collections.abc import Iterable, Iterator, Mapping, Set
from typing import Any, TypeVar

from rendergraph.binding.counters import WithCounters
from rendergraph.core.declarations import COUNT
from rendergraph.graph.model import GraphState, PassState

_V = TypeVar("_V")
_IMAGES, _BUFFERS, _ALL = "images", "buffers", None  # the other tables go by their `ValueStore`

Names = dict[object, dict[str, object]]  # for each table, what counts of each of its entries
Changes = dict[object, Set[str | None]]


class Noted(Mapping[str, _V]):
    """A view of a dict that notes which keys were asked for."""

    __slots__ = "_table", "seen"

    def __init__(self, table: Mapping[str, _V]) -> None:
        self._table, self.seen = table, set[str | None]()

    def __contains__(self, key: Any) -> bool:
        self.seen.add(key)
        return key in self._table

    def __getitem__(self, key: str) -> _V:
        self.seen.add(key)
        return self._table[key]

    def get(self, key: str, default: Any = None) -> Any:
        self.seen.add(key)
        return self._table.get(key, default)

    def __iter__(self) -> Iterator[str]:
        self.seen.add(_ALL)
        return iter(self._table)

    def __len__(self) -> int:
        return len(self._table)


class Lookups:
    __slots__ = "buffers", "images", "scopes", "space"

    def __init__(self, owner: PassState) -> None:
        graph = owner.graph
        self.space = graph.space
        self.images, self.buffers = Noted(graph.images), Noted(WithCounters(graph.buffers))
        stores = *(group.store for group in reversed(owner.groups)), graph.store  # those around the pass, nearest first
        self.scopes = [(store, Noted(store.values)) for store in stores]

    def see_as(self, other: "Lookups", images: Iterable[str]) -> None:
        """Note what another pass looked up, in tables that correspond, and some more images."""
        self.images.seen, self.buffers.seen = other.images.seen.union(images), other.buffers.seen
        for (_, mine), (_, its) in zip(self.scopes, other.scopes, strict=True):
            mine.seen = its.seen

    def saw(self, changes: Changes) -> bool:
        tables: list[tuple[object, Noted[Any]]] = [(_IMAGES, self.images), (_BUFFERS, self.buffers), *self.scopes]
        return any(table in changes and not changes[table].isdisjoint(noted.seen) for table, noted in tables)


def names_of(graph: GraphState) -> Names:
    """All that passes can look up. An image's identity stays through `Graph.resize`: binding never looks at sizes."""
    bound: Names = {store: store.kinds() for store in (graph.store, *(group.store for group in graph.groups))}
    return bound | {
        _IMAGES: {name: image.identity for name, image in graph.images.items()},
        _BUFFERS: {name + suffix: each.identity for name, each in graph.buffers.items() for suffix in ("", COUNT)},
    }


def changes_between(before: Names, now: Names) -> Changes:
    changes: Changes = {}
    for table, entries in now.items():
        if entries != (earlier := before.get(table, {})):
            changes[table] = {_ALL, *(name for name, _ in entries.items() ^ earlier.items())}
    return changes
