"""The mapping behind `Graph.passes`."""

from collections.abc import Iterator, Mapping

from rendergraph.graph.model import GraphState
from rendergraph.graph.passes import Pass


class PassesInOrder(Mapping[str, Pass]):
    def __init__(self, graph: GraphState) -> None:
        self._graph = graph

    def __getitem__(self, name: str) -> Pass:
        return self._graph.handles[name]

    def __contains__(self, name: object) -> bool:
        return name in self._graph.handles

    def __iter__(self) -> Iterator[str]:
        return (each.name for each in self._graph.passes)

    def __reversed__(self) -> Iterator[str]:
        return (each.name for each in reversed(self._graph.passes))

    def __len__(self) -> int:
        return len(self._graph.handles)

    def __repr__(self) -> str:
        return f"<passes {list(self)}>"
