"""The graph images that an overlay shows. Their passes are in the graph for as long as each frame asks for them."""

from typing import NamedTuple

from rendergraph.core.checks import Size
from rendergraph.core.outline import GroupName, Outline
from rendergraph.core.spaces import Space
from rendergraph.core.specs import ImageSpec
from rendergraph.graph.display import Display, Sight, check_part
from rendergraph.graph.graph import Graph, state_of
from rendergraph.graph.groups import Group
from rendergraph.graph.passes import Pass
from rendergraph.planner.sizes import sized_resources

_FIRST_ID = 1 << 30  # ImGui numbers its own textures from 0


class Exhibit(NamedTuple):
    number: int  # ImGui's id for it
    display: Display
    size: Size


def images_of(graph: Graph, size: Size) -> dict[str, ImageSpec]:
    outline = Outline(graph.output, tuple(state_of(graph).images.values()), (), (), graph.space)
    return {name: spec for name, spec in sized_resources(outline, size).items() if isinstance(spec, ImageSpec)}


class OverlayImages:
    def __init__(self, graph: Graph, overlay: Pass) -> None:
        self._graph, self._overlay = graph, overlay
        self._displays: dict[int, tuple[object, Display]] = {}  # by the order of the calls in a frame
        self._asked = 0

    def add(self, sight: Sight, size: Size, what: str) -> Exhibit:
        graph, view, index = self._graph, sight.view, self._asked
        image, anchor = images_of(graph, size)[view.name], self._anchor(sight.after)
        check_part(view, image, what)
        form = Display.form(view, image), anchor
        if index in self._displays and self._displays[index][0] != form:
            self._displays.pop(index)[1].remove()
        if index not in self._displays:
            with graph.before(self._overlay):
                display = Display(graph, f"{self._overlay.name}/image {index}", view, image, own_size=True)
            if anchor is not None:
                display.copy.move(after=anchor)
            self._displays[index] = form, display
        display = self._displays[index][1]
        if anchor is not None and not self._follows(display.copy, anchor):  # the program has moved passes since
            display.copy.move(after=anchor)
        display.stretch(sight.range)
        self._asked += 1
        return Exhibit(_FIRST_ID + index, display, image.size_at(view.mip or 0))

    def end_frame(self) -> dict[int, str]:
        """The name of the picture for each id. Those that this frame did not ask for are removed."""
        for index in [index for index in self._displays if index >= self._asked]:
            self._displays.pop(index)[1].remove()
        self._asked = 0
        return {_FIRST_ID + index: display.picture for index, (_, display) in self._displays.items()}

    def _anchor(self, after: str | GroupName | None) -> Pass | Group | None:
        """What the copy goes behind. Inside a group that is off, it would be off too."""
        if after is None:
            return None
        state = state_of(self._graph)
        if isinstance(after, GroupName):
            around = next(group.path for group in state.groups if group.name == after.name)
            named: Pass | Group = self._graph.groups[after.name]
        else:
            around, named = next(each.groups for each in state.passes if each.name == after), state.handles[after]
        return next((self._graph.groups[group.name] for group in around if not group.runs), named)

    def _follows(self, copy: Pass, anchor: Pass | Group) -> bool:
        """Whether only this overlay's own passes lie between them."""
        own, order = f"{self._overlay.name}/image ", list(self._graph.passes)
        earlier = [name for name in order[: order.index(copy.name)] if not name.startswith(own)]
        inside = [name for name in anchor.passes if not name.startswith(own)] if isinstance(anchor, Group) else None
        return earlier[-1:] == ([anchor.name] if inside is None else inside[-1:])


def corners_of(space: Space) -> tuple[tuple[float, float], tuple[float, float]]:
    """The uv of a graph image's top left and bottom right."""
    return ((0, 1), (1, 0)) if space == "opengl" else ((0, 0), (1, 1))
