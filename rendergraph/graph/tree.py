"""Groups, and the order of passes. Passes are the leaves of a tree, so those of a group always stand together."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from rendergraph.core.errors import user_site
from rendergraph.graph.scope import ValueStore

if TYPE_CHECKING:
    from rendergraph.graph.model import GraphState, PassState


class Cursor:
    """Stands among a group's children while a `with` adds there, so it keeps its place whatever else is moved."""

    def __init__(self, group: "GroupState") -> None:
        self.group = group


class GroupState:
    def __init__(self, graph: "GraphState", name: str) -> None:
        self.graph, self.name, self.site = graph, name, user_site()
        self.group: GroupState | None = None  # the one around it
        self.children: list[PassState | GroupState | Cursor] = []
        self.store = ValueStore(graph.watchers)
        self.enabled = True
        self.bypass: tuple[tuple[str, str], ...] = ()
        self.times: int | None = None  # of a loop
        self.swap: tuple[tuple[str, str], ...] = ()
        self.effect: tuple[PassState, ...] = ()  # an effect's own passes. The last is its switch.

    @property
    def path(self) -> "tuple[GroupState, ...]":
        """The groups from the outermost down to this one. The graph's root is none."""
        return (*self.group.path, self) if self.group else ()

    @property
    def runs(self) -> bool:
        return all(each.enabled and each.times != 0 for each in self.path)

    def inside(self) -> "Iterator[PassState | GroupState]":
        """All that it holds, in order. A group comes before its children."""
        for child in self.children:
            if not isinstance(child, Cursor):
                yield child
                if isinstance(child, GroupState):
                    yield from child.inside()

    def __str__(self) -> str:
        return f'{"group" if self.times is None else "loop"} "{self.name}"'
