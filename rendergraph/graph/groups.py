"""Groups and loops as users hold them. A `Graph` makes them."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from types import MappingProxyType
from typing import Any, Self

from rendergraph.core.checks import Size, instance, items, refuse, whole
from rendergraph.core.names import Named
from rendergraph.core.views import View, whole_name
from rendergraph.graph import places
from rendergraph.graph.members import GraphMember, checked_bypass
from rendergraph.graph.model import GraphState, PassState
from rendergraph.graph.passes import Pass
from rendergraph.graph.tree import Cursor, GroupState

MOST_TURNS = 100_000
Swap = tuple[str, str] | Sequence[tuple[str, str]] | None


class Group(GraphMember):
    """Passes and resources that belong together. `with group:` adds at its end, and `group[name] = value` binds a value
    for all of its passes.

    While `enabled` is false its passes are off, and later readers of each key of `bypass` get its value instead.
    """

    _state: GroupState

    def __init__(self, graph: GraphState, name: str) -> None:
        self._state = GroupState(graph, instance(name, str, "the name of a group"))
        self._store = self._state.store

    @property
    def passes(self) -> Mapping[str, Pass]:
        """Its passes by name, in order, with those of the groups inside it."""
        handles, inside = self._state.graph.handles, self._state.inside() if places.is_in_graph(self._state) else ()
        passes = {each.name: handles[each.name] for each in inside if isinstance(each, PassState)}
        return MappingProxyType(Named(passes, f"{self} has no pass"))

    @property
    def bypass(self) -> Mapping[str, str]:
        state = self._state
        return MappingProxyType(dict(state.effect[-1].declaration.bypass if state.effect else state.bypass))

    @bypass.setter
    def bypass(self, value: Mapping[str, str] | None) -> None:
        state, pairs = self._state, checked_bypass(value, f"{self}: bypass")
        if state.effect:
            state.effect[-1].declaration = replace(state.effect[-1].declaration, bypass=pairs)
            state.effect[-1].edited()
        else:
            state.bypass = pairs
            self._stamp()

    @property
    def before_frame(self) -> Callable[[Size], object] | None:
        """A function that is called with the renderer's size before each frame, and may edit the graph.

        Plans and reports call it too, so it should not count frames. It is not called while the group is off.
        """
        return self._state.graph.followers.get(self._state)

    @before_frame.setter
    def before_frame(self, follow: Callable[[Size], object] | None) -> None:
        if follow is None:
            self._state.graph.followers.pop(self._state, None)
        elif callable(follow):
            self._state.graph.followers[self._state] = follow
        else:
            raise refuse(f"{self}: before_frame", f"needs a function or None, not {type(follow).__name__}.")

    def _stamp(self) -> None:
        self._state.graph.names_edited()

    def __enter__(self) -> Self:
        state = self._state
        places.require_in_graph(state)
        state.children.append(cursor := Cursor(state))
        state.graph.cursors.append(cursor)
        return self

    def __exit__(self, *exception: object) -> None:
        places.close_cursor(next(each for each in reversed(self._state.graph.cursors) if each.group is self._state))


class Loop(Group):
    """A group that equals its passes written out `times` times. Shaders find the turn, from 0, in `rg_iteration`."""

    def __init__(self, graph: GraphState, name: str, times: int, swap: Swap) -> None:
        super().__init__(graph, name)
        self._state.times = 0
        self._state.swap = _checked_swap(swap, f"{self}: swap")
        self.times = times

    @property
    def times(self) -> int:
        """Changing it binds and plans nothing again. At 0 the loop is off."""
        return self._state.times or 0

    @times.setter
    def times(self, value: int) -> None:
        state, times = self._state, whole(value, f"{self}: times", 0, MOST_TURNS)
        if times != state.times:
            state.times = times
            state.graph.edited()


def _checked_swap(value: Any, what: str) -> tuple[tuple[str, str], ...]:
    given = () if value is None else items(value)
    pairs = [given] if given and isinstance(given[0], str | View) else list(map(items, given))
    if any(len(pair) != 2 for pair in pairs):
        raise refuse(what, f"needs a pair of names, or a list of pairs, not {value!r}.")
    names = [whole_name(name, what) for pair in pairs for name in pair]
    if twice := next((name for name in names if names.count(name) > 1), None):
        raise refuse(what, f'"{twice}" is named twice. Each name can have one partner.')
    return tuple(zip(names[::2], names[1::2], strict=True))


def make_effect(group: Group) -> None:
    """From now on the group and its last pass are one switch."""
    state = group._state
    state.effect = tuple(each for each in state.children if isinstance(each, PassState))


def effect_passes(group: Group) -> list[Pass]:
    """The passes that an effect was made with, and none for any other group."""
    handles = group._state.graph.handles
    return [handles[each.name] for each in group._state.effect if places.is_in_graph(each)]
