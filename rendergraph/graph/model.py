"""The data behind a `Graph` and its passes, as the rest of the library reads it.

An edit tells no renderer about itself. It only puts a new object, a stamp, on what it changed and on the graph.
Whatever is derived from the graph is remembered with the stamps that it was made from.
"""

from collections.abc import Callable
from typing import TYPE_CHECKING

from rendergraph.core.checks import Size
from rendergraph.core.declarations import BufferDeclaration, ImageDeclaration
from rendergraph.core.errors import Error, user_site
from rendergraph.core.formats import FORMATS
from rendergraph.core.names import Named
from rendergraph.core.outline import Disabled, GroupName
from rendergraph.core.spaces import Space
from rendergraph.graph.dirty import Watchers
from rendergraph.graph.draws import DrawList
from rendergraph.graph.kinds import PassDeclaration
from rendergraph.graph.scope import ValueStore
from rendergraph.graph.tree import Cursor, GroupState

if TYPE_CHECKING:
    from rendergraph.graph.groups import Group
    from rendergraph.graph.passes import Pass


def default_output(name: str) -> ImageDeclaration:
    return ImageDeclaration(name, FORMATS["rgba8"], (0, 0, 0, 0))


class GraphState:
    def __init__(self, output: str, space: Space = "default") -> None:
        self.output, self.space = output, space
        self.images = {output: default_output(output)}
        self.buffers: dict[str, BufferDeclaration] = {}
        self.handles: dict[str, Pass] = Named(lacks="the graph has no pass")  # as users hold them
        self.group_handles: dict[str, Group] = Named(lacks="the graph has no group")
        self.owners: dict[str, GroupState] = {}  # of the images and buffers that were declared in groups
        self.gone: dict[str, str] = {}  # for those that were removed with their group, a sentence on that
        self.watchers = Watchers()
        self.store = ValueStore(self.watchers)
        self.root = GroupState(self, "")
        self.cursors: list[Cursor] = []  # the innermost `with` is last
        self.followers: dict[GroupState, Callable[[Size], object]] = {}  # the groups' `before_frame`
        self._order: list[PassState] | None = []
        self.stamp: object = object()
        self.names_stamp = object()  # of what passes can look up: images, buffers, groups and shared values' kinds

    @property
    def passes(self) -> "list[PassState]":
        """In order. Do not change the list."""
        if self._order is None:
            self._order = [each for each in self.root.inside() if isinstance(each, PassState)]
        return self._order

    @property
    def groups(self) -> list[GroupState]:
        return [handle._state for handle in self.group_handles.values()]

    @property
    def disabled(self) -> Disabled:
        stopped = {group for group in self.groups if not group.runs}
        passes = (each.name for each in self.passes if not each.enabled or each.group in stopped)
        return frozenset([*passes, *(GroupName(group.name) for group in stopped)])

    @property
    def turns(self) -> dict[str, int]:
        """How often each loop runs."""
        return {group.name: group.times for group in self.groups if group.times}

    def announce_frame(self, size: Size) -> None:
        """Lets the groups that run edit the graph, before it is looked at."""
        for group, follow in list(self.followers.items()):
            if group not in self.groups:
                del self.followers[group]
            elif group.runs:
                follow(size)

    def insert(self, node: "PassState | GroupState", cursor: Cursor | None) -> None:
        """Without a cursor, it goes last."""
        group = node.group = cursor.group if cursor else self.root
        group.children.insert(group.children.index(cursor) if cursor else len(group.children), node)
        self._order = None

    def detach(self, node: "PassState | GroupState") -> None:
        assert node.group
        node.group.children.remove(node)
        node.group = self._order = None

    def explain(self, error: Error) -> None:
        """A name that is missing may have gone with its group, which nothing but the graph knows."""
        if note := next((note for name, note in self.gone.items() if f'"{name}"' in error.args[0]), None):
            error.args = (f"{error.args[0]}\n{note}",)

    def edited(self) -> None:
        self.stamp = object()

    def names_edited(self) -> None:
        self.stamp = self.names_stamp = object()

    def __str__(self) -> str:
        return "the graph"


class PassState:
    def __init__(self, graph: GraphState, name: str, declaration: PassDeclaration) -> None:
        self.graph, self.name, self.declaration, self.site = graph, name, declaration, user_site()
        self.group: GroupState | None = None
        self.enabled = True  # it changes the plan, but not how the pass is bound, so it stamps only the graph
        self.store = ValueStore(graph.watchers)
        self.draws = DrawList(self)
        self._stamp = object()

    @property
    def stamp(self) -> object:
        """A new draw is counted instead, which is cheaper."""
        return self._stamp, self.draws.added

    @property
    def groups(self) -> tuple[GroupState, ...]:
        """From the outermost inwards."""
        return self.group.path if self.group else ()

    @property
    def switch(self) -> "PassState | GroupState":
        """What switching, moving or removing it acts on: the last pass of an effect stands for the effect."""
        return self.group if self.group and self.group.effect[-1:] == (self,) else self

    def edited(self) -> None:
        self.graph.stamp = self._stamp = object()

    def __str__(self) -> str:
        return f'pass "{self.name}"'
