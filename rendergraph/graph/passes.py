"""The kinds of pass. A `Graph` makes them."""

from collections.abc import Callable, Mapping, Sequence
from types import MappingProxyType
from typing import TYPE_CHECKING, Any, Generic, Self, TypeVar, Unpack, overload

import numpy as np
from numpy import ndarray
from numpy.typing import ArrayLike
from pyglm.glm import mat4, transpose

from rendergraph.core.checks import flag, instance, items, refuse, whole
from rendergraph.core.errors import user_site
from rendergraph.core.views import View, as_view, whole_name
from rendergraph.graph.draws import (
    Draw,
    DrawArguments,
    DrawList,
    DrawMany,
    Rect,
    Rectangle,
    as_rect,
    captured_arguments,
)
from rendergraph.graph.mesh import Mesh
from rendergraph.graph.pipeline import Pipeline
from rendergraph.graph.values import Bindings, Scope, capture, capture_all
from rendergraph.spirv.interface import Recipe

if TYPE_CHECKING:
    from rendergraph.graph.graph import Graph

_T = TypeVar("_T")
Name = str | View
Colors = Name | Sequence[Name] | Mapping[int, Name] | None
Threads = int | Sequence[int] | Name

_FLOAT32 = np.dtype(np.float32)
_DRAWS_WITH_A_SITE = 64  # finding the caller's line would double the cost of a draw; later ones name their pass


class _Setting(Generic[_T]):
    """An attribute of a pass that is checked when it is assigned, and that renderers hear about."""

    def __init__(self, check: Callable[[Any, str], Any]) -> None:
        self._check = check

    def __set_name__(self, owner: type, name: str) -> None:
        self._name = name

    @overload
    def __get__(self, owner: None, kind: type) -> Self: ...
    @overload
    def __get__(self, owner: "Pass", kind: type) -> _T: ...
    def __get__(self, owner: "Pass | None", kind: type) -> object:
        if owner is None:
            return self
        value = owner._settings[self._name]
        value = value.parts if isinstance(value, Rect) else value
        return MappingProxyType(value) if isinstance(value, dict) else value

    def __set__(self, owner: "Pass", value: _T) -> None:
        checked = self._check(value, f"{owner}: {self._name}")
        if owner._settings.get(self._name, ...) != checked:
            owner._settings[self._name] = checked
            if self._name == "enabled":  # that changes the plan, but not how the pass is bound
                owner._watchers.restructure()
            else:
                owner._watchers.restructure(owner)


def _bypass(value: Any, what: str) -> dict[str, str]:
    if value is None:
        return {}
    pairs = value if isinstance(value, Mapping) else instance(value, dict, what)
    return {whole_name(output, what): whole_name(source, what) for output, source in pairs.items()}


def _threads(value: Any, what: str) -> View | tuple[int, ...] | None:
    if value is None or isinstance(value, str | View):
        return None if value is None else as_view(value, what)
    counts = tuple(whole(count, what) for count in items(value))
    if not 1 <= len(counts) <= 3:
        raise refuse(what, f"needs a count, up to three counts, or an image, not {value!r}.")
    return (*counts, 1, 1)[:3]


class Pass(Scope):
    """What every pass has. `pass_[name] = value` binds a value for all of its draws.

    While `enabled` is false, readers of each key of `bypass` get its value instead. With `once`, the pass's outputs
    persist, and it runs again only when a value or input that it uses has changed.
    """

    enabled = _Setting[bool](flag)
    once = _Setting[bool](flag)
    bypass = _Setting[Mapping[str, str]](_bypass)

    def __init__(self, graph: "Graph", name: str) -> None:
        super().__init__(graph._watchers)
        self._graph, self._site = graph, user_site()
        self._name = instance(name, str, "the name of a pass")
        self._settings: dict[str, Any] = {}

    @property
    def name(self) -> str:
        return self._name

    @property
    def _in_graph(self) -> bool:
        return self._graph._passes.get(self._name) is self

    def remove(self) -> None:
        """Take the pass out of its graph."""
        if not self._in_graph:
            raise refuse(str(self), "it was already removed.")
        del self._graph._passes[self._name]
        self._restructure()

    def _restructure(self) -> None:
        self._watchers.restructure(self)

    def __setattr__(self, name: str, value: Any) -> None:
        if not name.startswith("_") and not hasattr(type(self), name):
            raise AttributeError(f'{self} has no setting "{name}". To bind a value, write pass_["{name}"] = ...')
        super().__setattr__(name, value)

    def __str__(self) -> str:
        return f'pass "{self._name}"'


class TargetPass(Pass):
    """A pass that draws into images."""

    def __init__(self, graph: "Graph", name: str, color: Colors, depth: Name | None) -> None:
        super().__init__(graph, name)
        self._explicit = isinstance(color, Mapping)
        located = color.items() if isinstance(color, Mapping) else enumerate(() if color is None else items(color))
        self._colors = {whole(at, f"{self}: a location", 0, 7): as_view(v, f"{self}: color") for at, v in located}
        self._depth = None if depth is None else as_view(depth, f"{self}: depth")
        if not self._colors and self._depth is None:
            raise refuse(str(self), "needs a target: give color=, depth= or both.")


class RenderPass(TargetPass):
    """A list of draws into the same targets."""

    def __init__(self, graph: "Graph", name: str, color: Colors, depth: Name | None) -> None:
        super().__init__(graph, name, color, depth)
        self._draws = DrawList(self)

    def draw(
        self,
        pipeline: Pipeline,
        mesh: Mesh | None = None,
        *,
        bind: Bindings | None = None,
        **arguments: Unpack[DrawArguments],
    ) -> Draw:
        """Add a draw, which stays until it is removed.

        The other arguments are `count=None`, `first=0`, `base_vertex=0`, `instances=1`, `indirect=None`,
        `stencil_ref=0`, `viewport=None` and `scissor=None`.

        `count` and `first` are in indices, or in vertices where there are none. With `indirect`, a buffer of Vulkan's
        draw commands, they count commands, and `count` may name a buffer that holds the number.
        Rectangles are (x, y, width, height) from the top left: ints are pixels, floats are fractions.
        """
        # Users call this ten thousand times a frame. So it calls as little as it can, and has no defaults to fill in.
        draws = self._draws
        number = draws.added
        if arguments:
            draws.arguments[number] = captured_arguments(arguments)
        if bind is not None:
            try:
                for key in bind:
                    value = bind[key]
                    if type(value) is ndarray and value.dtype is _FLOAT32 and value.shape == (4, 4):
                        matrix = value.tobytes()
                    elif isinstance(value, mat4):
                        matrix = transpose(value).to_bytes()
                    else:
                        draws.store(number, key, capture(value, key, self))
                        continue
                    try:
                        draws.numbers[key][number] = matrix
                    except KeyError:
                        draws.numbers[key] = {number: matrix}
            except BaseException:
                draws.arguments.pop(number, None)
                draws.unbind(number, *draws.numbers, *draws.refs)
                capture_all(bind, self)  # names what is wrong with `bind` itself
                raise
        recent = draws.recent
        recent.append(pipeline)
        recent.append(mesh)
        draws.added = number + 1
        if number < _DRAWS_WITH_A_SITE or not draws.announced:
            draws.sites[number] = user_site()
            self._restructure()
        draw = Draw()
        draw._list = draws
        draw._number = number
        return draw

    def draw_many(
        self, pipeline: Pipeline, meshes: Sequence[Mesh], which: ArrayLike, *, bind: Bindings | None = None
    ) -> DrawMany:
        """Draw one object for each entry of `which`, an index into `meshes`. Object i sees instance index i."""
        draws = self._draws
        instance(pipeline, Pipeline, f"draw_many in {self}: pipeline")
        many = draws.many[draws.added] = DrawMany(draws, meshes, which, bind)
        draws.recent += (pipeline, many._meshes)
        draws.sites[draws.added] = user_site()
        draws.added += 1
        self._restructure()
        return many

    def clear_draws(self) -> None:
        """Remove every draw. Adding the same draws again, with other values, records nothing."""
        self._draws = DrawList(self)
        self._restructure()

    def _restructure(self) -> None:
        super()._restructure()
        self._draws.announced = True


class FullscreenPass(TargetPass):
    """One triangle over the targets."""

    viewport = _Setting[Rectangle | None](lambda value, _: as_rect(value))
    scissor = _Setting[Rectangle | None](lambda value, _: as_rect(value))
    stencil_ref = _Setting[int](lambda value, what: whole(value, what, 0, 255))

    def __init__(self, graph: "Graph", name: str, color: Colors, depth: Name | None, pipeline: Pipeline) -> None:
        super().__init__(graph, name, color, depth)
        self._pipeline = pipeline


class ComputePass(Pass):
    """One dispatch of a compute shader."""

    threads = _Setting[Threads | None](_threads)

    def __init__(self, graph: "Graph", name: str, recipe: Recipe, indirect: str | None) -> None:
        super().__init__(graph, name)
        self._recipe = recipe
        self._indirect = None if indirect is None else as_view(indirect, f"{self}: indirect")


class CopyPass(Pass):
    def __init__(self, graph: "Graph", name: str, source: Name | None, target: Name) -> None:
        super().__init__(graph, name)
        self._source = None if source is None else as_view(source, f"{self}: source")  # None: the target's mip 0
        self._target = as_view(target, f"{self}: target")


class CustomPass(Pass):
    def __init__(self, graph: "Graph", name: str, record: Callable[..., None], reads: Any, writes: Any) -> None:
        super().__init__(graph, name)
        if not callable(record):
            raise refuse(str(self), f"`record` must be a function, not {type(record).__name__}.")
        self._record = record
        self._reads = tuple(as_view(view, f"{self}: reads") for view in items(reads))
        self._writes = tuple(as_view(view, f"{self}: writes") for view in items(writes))
