"""The data behind a `Graph` and its passes, as the rest of the library reads it.

An edit tells no renderer about itself. It only puts a new object, a stamp, on what it changed and on the graph.
Whatever is derived from the graph is remembered with the stamps that it was made from.
"""

from typing import TYPE_CHECKING

from rendergraph.core.declarations import BufferDeclaration, ImageDeclaration
from rendergraph.core.errors import user_site
from rendergraph.core.formats import FORMATS
from rendergraph.core.spaces import Space
from rendergraph.graph.dirty import Watchers
from rendergraph.graph.draws import DrawList
from rendergraph.graph.kinds import PassDeclaration
from rendergraph.graph.scope import ValueStore

if TYPE_CHECKING:
    from rendergraph.graph.passes import Pass


def default_output(name: str) -> ImageDeclaration:
    return ImageDeclaration(name, FORMATS["rgba8"], (0, 0, 0, 0))


class GraphState:
    def __init__(self, output: str, space: Space = "default") -> None:
        self.output, self.space = output, space
        self.images = {output: default_output(output)}
        self.buffers: dict[str, BufferDeclaration] = {}
        self.handles: dict[str, Pass] = {}  # the passes as users hold them, in order
        self.watchers = Watchers()
        self.store = ValueStore(self.watchers)
        self.stamp: object = object()
        self.names_stamp = object()  # of what passes can look up: images, buffers and the kinds of shared values

    @property
    def passes(self) -> "list[PassState]":
        return [handle._state for handle in self.handles.values()]

    @property
    def disabled(self) -> frozenset[str]:
        return frozenset(each.name for each in self.passes if not each.enabled)

    def edited(self) -> None:
        self.stamp = object()

    def names_edited(self) -> None:
        self.stamp = self.names_stamp = object()

    def __str__(self) -> str:
        return "the graph"


class PassState:
    def __init__(self, graph: GraphState, name: str, declaration: PassDeclaration) -> None:
        self.graph, self.name, self.declaration, self.site = graph, name, declaration, user_site()
        self.enabled = True  # it changes the plan, but not how the pass is bound, so it stamps only the graph
        self.store = ValueStore(graph.watchers)
        self.draws = DrawList(self)
        self._stamp = object()

    @property
    def stamp(self) -> object:
        """A new draw is counted instead, which is cheaper."""
        return self._stamp, self.draws.added

    def edited(self) -> None:
        self.graph.stamp = self._stamp = object()

    def __str__(self) -> str:
        return f'pass "{self.name}"'
