"""What passes and groups have in common: a name, a place in the graph, a switch and values."""

from collections.abc import Mapping
from typing import Any

from rendergraph.core.checks import flag, instance, refuse
from rendergraph.core.errors import suggestion
from rendergraph.core.names import unknown_setting
from rendergraph.core.views import whole_name
from rendergraph.graph import places
from rendergraph.graph.model import GraphState, PassState
from rendergraph.graph.scope import Scope
from rendergraph.graph.tree import GroupState


def checked_bypass(value: Any, what: str) -> tuple[tuple[str, str], ...]:
    if value is None:
        return ()
    pairs = value if isinstance(value, Mapping) else instance(value, dict, what)
    return tuple({whole_name(output, what): whole_name(source, what) for output, source in pairs.items()}.items())


class GraphMember(Scope):
    _state: PassState | GroupState

    @property
    def name(self) -> str:
        return self._state.name

    @property
    def _switch(self) -> PassState | GroupState:
        return self._state.switch if isinstance(self._state, PassState) else self._state

    @property
    def enabled(self) -> bool:
        return self._switch.enabled

    @enabled.setter
    def enabled(self, value: bool) -> None:
        switch, enabled = self._switch, flag(value, f"{self}: enabled")
        if enabled != switch.enabled:
            switch.enabled = enabled
            switch.graph.edited()

    def move(self, *, before: "Place | None" = None, after: "Place | None" = None) -> None:
        """Put it beside a pass or a group, whose own group it joins."""
        if (before is None) == (after is None):
            raise refuse(f"{self}: move", "needs either before= or after=.")
        beside = find(self._state.graph, after if before is None else before, f"{self}: move")
        places.move(self._switch, beside, after=before is None)

    def remove(self) -> None:
        """Take it out of its graph. A group takes all that it owns with it."""
        places.remove(self._switch)

    def __setattr__(self, name: str, value: Any) -> None:
        if not name.startswith("_") and not hasattr(type(self), name):
            holder = "pass_" if isinstance(self._state, PassState) else "group"
            raise unknown_setting(self, name, f'To bind a value, write {holder}["{name}"] = ...')
        super().__setattr__(name, value)

    def __str__(self) -> str:
        return str(self._state)


Place = GraphMember | str


def find(graph: GraphState, place: object, what: str) -> PassState | GroupState:
    """A group's name wins over a pass's."""
    if isinstance(place, str):
        known: dict[str, GraphMember] = {**graph.handles, **graph.group_handles}
        if place not in known:
            raise refuse(what, f'the graph has no pass or group "{place}". {suggestion(place, known)}')
        place = known[place]
    if not isinstance(place, GraphMember):
        raise refuse(what, f"needs a pass, a group or the name of one, not {type(place).__name__}.")
    if place._state.graph is not graph:
        raise refuse(what, f"{place} belongs to another graph.")
    places.require_in_graph(place._state)
    return place._state
