"""`Renderer.show`: a few passes from a graph of their own join each frame, so the user's graph stays as it is."""

from dataclasses import replace

from rendergraph.binding.binder import Binder
from rendergraph.binding.bound import BoundGraph
from rendergraph.core.accesses import PassSpec, Role
from rendergraph.core.checks import Size, refuse
from rendergraph.core.declarations import ImageDeclaration
from rendergraph.core.memo import Latest
from rendergraph.core.outline import GroupName, Outline
from rendergraph.core.specs import ImageSpec
from rendergraph.core.views import Previous, View
from rendergraph.graph.dirty import DirtyValues
from rendergraph.graph.display import Display, Sight, check_names, check_part
from rendergraph.graph.graph import Graph, state_of
from rendergraph.graph.model import GraphState
from rendergraph.planner.model import Request
from rendergraph.planner.sizes import sized_resources

_NAME = "renderer.show"


class LiveView:
    def __init__(self, graph: GraphState, dirty: DirtyValues) -> None:
        self._graph, self._dirty = graph, dirty
        self._display = Latest[tuple[Display, BoundGraph]]()
        self._joined = Latest[BoundGraph]()

    def added_to(self, graph: BoundGraph, request: Request, sight: Sight) -> tuple[BoundGraph, Request]:
        view, what = sight.view, f"{_NAME}, which show(None) ends"
        check_names(self._graph, sight, what)
        image, declared = sized_resources(graph.outline, request.size)[view.name], graph.images[view.name]
        assert isinstance(image, ImageSpec)
        check_part(view, image, what)
        _check_written(graph.outline, sight, image, what)
        if sight == Sight(View(view.name)) and _fits_a_window(image, request.size):
            return graph, replace(request, shown=view)
        display, own = self._display.get(
            (Display.form(view, image), declared), lambda: self._bind(view, image, declared)
        )
        display.stretch(sight.range)
        joined = self._joined.get((graph, own, sight.after), lambda: _join(graph, own, sight.after))
        return joined, replace(request, shown=View(display.picture))

    def _bind(self, view: View, image: ImageSpec, declared: ImageDeclaration) -> tuple[Display, BoundGraph]:
        graph = Graph(f"{_NAME}/picture", space=self._graph.space)
        state_of(graph).images[view.name] = declared
        state_of(graph).watchers.append(self._dirty)
        return Display(graph, _NAME, view, image, own_size=False), Binder(graph).bound()


def _check_written(outline: Outline, sight: Sight, image: ImageSpec, what: str) -> None:
    """The planner would refuse it too, but in words about passes that the user never made."""
    name, at = image.name, _place(outline.passes, sight.after)[0]
    swapped = any(name in pair for group in outline.groups for pair in group.swap)
    writers = [(index, spec.name) for index, spec in enumerate(outline.passes) if name in _targets(spec)]
    if image.persistent or swapped or isinstance(sight.view, Previous) or (writers and writers[0][0] < at):
        return
    place = sight.after.name if isinstance(sight.after, GroupName) else sight.after
    fix = f' by the end of "{place}". Show it after "{writers[0][1]}".' if writers else ". Show another image."
    raise refuse(what, f'it shows "{name}", which no pass has written{fix}')


def _targets(spec: PassSpec) -> set[str]:
    views = [access.view for access in spec.accesses if access.writes or access.role is Role.DEPTH]
    return {view.name for each in views for view in (each, each.resolve) if isinstance(view, View)}


def _fits_a_window(image: ImageSpec, size: Size) -> bool:
    return image.format.name in ("rgba8", "rgba8_srgb") and image.extent == (*size, 1) and image.layers == 1


def _join(graph: BoundGraph, own: BoundGraph, after: str | GroupName | None) -> BoundGraph:
    copy, *rest = own.outline.passes
    passes, images = graph.outline.passes, own.images | graph.images
    at, groups = _place(passes, after)
    outline = replace(
        graph.outline,
        images=tuple(images.values()),
        buffers=graph.outline.buffers + own.outline.buffers,
        passes=(*passes[:at], replace(copy, groups=groups), *passes[at:], *rest),
    )
    return BoundGraph(
        graph.passes | own.passes, outline, images, graph.buffers | own.buffers, graph.layouts | own.layouts
    )


def _place(passes: tuple[PassSpec, ...], after: str | GroupName | None) -> tuple[int, tuple[str, ...]]:
    """Where the copy goes, and the groups around it."""
    for at, spec in reversed(list(enumerate(passes, 1))):
        if after == spec.name:
            return at, spec.groups
        if isinstance(after, GroupName) and after.name in spec.groups:
            return at, spec.groups[: spec.groups.index(after.name)]
    return len(passes), ()
