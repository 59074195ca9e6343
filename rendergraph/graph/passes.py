"""Passes as users hold them. A `Graph` makes them."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from types import MappingProxyType
from typing import Any, Generic, Self, TypeVar, Unpack, overload

import numpy as np
from numpy import ndarray
from numpy.typing import ArrayLike
from pyglm.glm import mat4, transpose

from rendergraph.core.checks import flag, instance, items, refuse, whole
from rendergraph.core.errors import user_site
from rendergraph.core.views import View, as_view, as_written
from rendergraph.graph.draws import (
    Draw,
    DrawArguments,
    DrawList,
    DrawMany,
    Rectangle,
    as_rect,
    captured_arguments,
    handles_of,
)
from rendergraph.graph.kinds import ColorTargets, PassDeclaration, TargetDeclaration
from rendergraph.graph.members import GraphMember, checked_bypass
from rendergraph.graph.mesh import Mesh
from rendergraph.graph.model import GraphState, PassState
from rendergraph.graph.pipeline import Pipeline
from rendergraph.graph.shader import ShaderLike
from rendergraph.graph.values import Bindings, capture, capture_all

_T = TypeVar("_T")
Name = str | View
Colors = Name | Sequence[Name] | Mapping[int, Name] | None
Threads = int | Sequence[int] | Name

_FLOAT32 = np.dtype(np.float32)
_DRAWS_WITH_A_SITE = 64  # finding the caller's line would double the cost of a draw; later ones name their pass


class _Setting(Generic[_T]):
    """A field of a pass's declaration that can be assigned. `check` gives it one spelling, which `show` undoes."""

    def __init__(self, check: Callable[[Any, str], Any], show: Callable[[Any], Any] = lambda value: value) -> None:
        self._check, self._show = check, show

    def __set_name__(self, owner: type, name: str) -> None:
        self._name = name

    @overload
    def __get__(self, owner: None, kind: type) -> Self: ...
    @overload
    def __get__(self, owner: "Pass", kind: type) -> _T: ...
    def __get__(self, owner: "Pass | None", kind: type) -> object:
        return self if owner is None else self._show(getattr(owner._state.declaration, self._name))

    def __set__(self, owner: "Pass", value: _T) -> None:
        state, checked = owner._state, self._check(value, f"{owner}: {self._name}")
        if getattr(state.declaration, self._name) != checked:
            state.declaration = replace(state.declaration, **{self._name: checked})
            state.edited()


def checked_targets(color: Colors, depth: Name | None, what: str) -> tuple[ColorTargets, View | None]:
    given = color.items() if isinstance(color, Mapping) else enumerate(() if color is None else items(color))
    located = tuple((whole(at, f"{what}: a location", 0, 7), as_view(view, f"{what}: color")) for at, view in given)
    if not located and depth is None:
        raise refuse(what, "needs a target: give color=, depth= or both.")
    return ColorTargets(
        located, isinstance(color, Mapping), not isinstance(color, str | View | None)
    ), None if depth is None else as_view(depth, f"{what}: depth")


def _rect_setting() -> _Setting[Rectangle | None]:
    return _Setting(lambda value, _: as_rect(value), lambda rect: rect and rect.parts)


def _threads(value: Any, what: str) -> View | tuple[int, ...] | None:
    if value is None or isinstance(value, str | View):
        return None if value is None else as_view(value, what)
    counts = tuple(whole(count, what) for count in items(value))
    if not 1 <= len(counts) <= 3:
        raise refuse(what, f"needs a count, up to three counts, an image or a counter, not {value!r}.")
    return (*counts, 1, 1)[:3]


class Pass(GraphMember):
    """What every pass has. `pass_[name] = value` binds a value for all of its draws.

    While `enabled` is false, readers of each key of `bypass` get its value instead. With `once`, the pass's outputs
    persist, and it runs again only when a value or input that it uses has changed.
    """

    _state: PassState

    once = _Setting[bool](flag)
    bypass = _Setting[Mapping[str, str]](checked_bypass, lambda pairs: MappingProxyType(dict(pairs)))

    def __init__(self, graph: GraphState, name: str, declaration: PassDeclaration) -> None:
        self._state = PassState(graph, instance(name, str, "the name of a pass"), declaration)
        self._store = self._state.store
        self._shader: ShaderLike | Pipeline | None = None

    @property
    def color(self) -> Colors:
        """Its colour targets, spelled as they were given. Those of a pass that draws can be assigned."""
        declared = self._state.declaration
        if not isinstance(declared, TargetDeclaration):
            return None
        views = {location: as_written(view) for location, view in declared.color.located}
        listed = list(views.values())
        return views if declared.color.explicit else listed if declared.color.listed else next(iter(listed), None)

    @color.setter
    def color(self, value: Colors) -> None:
        self._retarget(value, self.depth)

    @property
    def depth(self) -> Name | None:
        """Its depth target, which can be assigned likewise."""
        declared = self._state.declaration
        return declared.depth and as_written(declared.depth) if isinstance(declared, TargetDeclaration) else None

    @depth.setter
    def depth(self, value: Name | None) -> None:
        self._retarget(self.color, value)

    @property
    def shader(self) -> ShaderLike | Pipeline | None:
        """The shader or pipeline that it was given, if any."""
        return self._shader

    @property
    def draws(self) -> Sequence[Draw | DrawMany]:
        """A render pass's draws, in order."""
        return handles_of(self._state.draws)

    def _retarget(self, color: Colors, depth: Name | None) -> None:
        state = self._state
        if not isinstance(state.declaration, TargetDeclaration):
            raise refuse(str(self), "it draws nothing, so it has no color or depth to assign.")
        colors, view = checked_targets(color, depth, str(self))
        state.declaration = replace(state.declaration, color=colors, depth=view)
        state.edited()

    def _stamp(self) -> None:
        self._state.edited()


class RenderPass(Pass):
    """A list of draws into the same targets."""

    multiview = _Setting[bool](flag)
    statistics = _Setting[bool](flag)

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
        `stencil_ref=0`, `viewport=None`, `scissor=None` and `groups=None`.

        `count` and `first` are in indices, or in vertices where there are none. With `indirect`, a buffer of Vulkan's
        draw commands, they count commands, and `count` may name a buffer that holds the number.
        `instances` may name a buffer's counter, "NAME/count".
        A pipeline with a mesh stage takes no mesh, but `groups`, one to three numbers, or `indirect`.
        Rectangles are (x, y, width, height) from the top left: ints are pixels, floats are fractions.
        """
        # Users call this ten thousand times a frame. So it calls as little as it can, and has no defaults to fill in.
        state = self._state
        draws = state.draws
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
        if number < _DRAWS_WITH_A_SITE:
            draws.sites[number] = user_site()
        state.graph.stamp = draw = Draw()  # any new object will do as a stamp
        draw._list = draws
        draw._number = number
        return draw

    def draw_many(
        self, pipeline: Pipeline, meshes: Sequence[Mesh], which: ArrayLike, *, bind: Bindings | None = None
    ) -> DrawMany:
        """Draw one object for each entry of `which`, an index into `meshes`. Object i sees instance index i."""
        instance(pipeline, Pipeline, f"draw_many in {self}: pipeline")
        return DrawMany(self._state.draws, pipeline, meshes, which, bind)

    def clear_draws(self) -> None:
        """Remove every draw. Adding the same draws again, with other values, records nothing."""
        self._state.draws = DrawList(self._state)
        self._stamp()


class FullscreenPass(Pass):
    """One triangle over the targets."""

    viewport = _rect_setting()
    scissor = _rect_setting()
    stencil_ref = _Setting[int](lambda value, what: whole(value, what, 0, 255))


class ComputePass(Pass):
    """One dispatch of a compute shader."""

    threads = _Setting[Threads | None](_threads)
