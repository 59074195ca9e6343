"""What the user has chosen in the inspector, and the passes to choose from."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from rendergraph.core.accesses import PassSpec, Role
from rendergraph.core.outline import GroupName, Outline
from rendergraph.core.text import printable
from rendergraph.core.views import View
from rendergraph.graph.display import Sight
from rendergraph.graph.graph import Graph
from rendergraph.graph.groups import Group
from rendergraph.graph.passes import Pass

OWN = "rendergraph inspector"  # how the names of its own passes and images start

Place = str | GroupName


@dataclass(frozen=True)
class Choice:
    sight: Sight
    switches: frozenset[tuple[Place, bool]] = frozenset()

    def switched(self, place: Place, on: bool) -> "Choice":
        """Switching again hands it back to the program."""
        others = frozenset(each for each in self.switches if each[0] != place)
        return replace(self, switches=others if others != self.switches else others | {(place, on)})


class Row(NamedTuple):
    """A pass, or a group, which comes before its passes."""

    place: Place
    groups: tuple[str, ...]  # around it
    passes: tuple[str, ...]
    writes: tuple[View, ...]  # the likeliest result first
    written: frozenset[str]  # by its end


def rows_of(outline: Outline) -> list[Row]:
    passes = [spec for spec in outline.passes if not spec.name.startswith(OWN)]
    swaps = {group.name: [View(name) for pair in group.swap for name in pair] for group in outline.groups}
    rows: dict[Place, Row] = {}
    written: frozenset[str] = frozenset()
    for spec in passes:
        writes = tuple(_writes(spec))
        written |= {view.name for view in writes}
        for depth, name in enumerate(spec.groups):
            row = rows.get(GroupName(name)) or Row(GroupName(name), spec.groups[:depth], (), (), written)
            rows[row.place] = Row(row.place, row.groups, (*row.passes, spec.name), (*swaps[name], *writes), written)
        rows[spec.name] = Row(spec.name, spec.groups, (spec.name,), writes, written)
    return list(rows.values())


def _writes(spec: PassSpec) -> Iterator[View]:
    for view in (access.view for access in spec.accesses if access.writes or access.role is Role.DEPTH):
        yield View(view.name, mip=view.mip, layer=view.layer)
        if isinstance(view.resolve, View):
            yield view.resolve


def name_of(place: Place) -> str:
    return place.name if isinstance(place, GroupName) else place


def member(graph: Graph, place: Place) -> Pass | Group | None:
    return graph.groups.get(place.name) if isinstance(place, GroupName) else graph.passes.get(place)


def selectable(imgui: Any, text: str, selected: bool, *, dim: bool = False) -> bool:
    """A name is no label: ImGui would cut it at "##", and take it for an id."""
    start = imgui.get_cursor_pos_x()
    clicked: bool = imgui.selectable("##name", selected)[0]
    imgui.same_line()
    imgui.set_cursor_pos_x(start)
    (imgui.text_disabled if dim else imgui.text)(printable(text))
    return clicked
