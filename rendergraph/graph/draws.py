"""The draws of a render pass. They are rows of flat tables, because a frame may refill ten thousand of them."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from itertools import takewhile
from numbers import Integral
from typing import TYPE_CHECKING, Any, Generic, NamedTuple, Self, TypedDict, TypeVar, overload

import numpy as np
from numpy.typing import ArrayLike

from rendergraph.core.checks import Array, Size, describe, finite, instance, items, refuse
from rendergraph.core.errors import Site, suggestion, user_site
from rendergraph.core.names import unknown_name, unknown_setting
from rendergraph.core.views import View
from rendergraph.graph.addresses import WHICH, ColumnAddress, ManyAddress, unpack
from rendergraph.graph.arrays import freeze, numbers
from rendergraph.graph.mesh import Mesh
from rendergraph.graph.pipeline import Pipeline
from rendergraph.graph.scope import Scope, ValueStore
from rendergraph.graph.values import Bindings, Refs, capture, capture_all, differ_in_textures_alone, kind_of, release

if TYPE_CHECKING:
    from rendergraph.graph.model import PassState

_T = TypeVar("_T")
Rectangle = Sequence[float]


@dataclass(frozen=True)
class Rect:
    """(x, y, width, height) from the top left."""

    parts: tuple[float, ...]
    in_pixels: tuple[bool, ...]  # 1 and 1.0 are equal in Python, but not here

    def within(self, size: Size) -> tuple[float, ...]:
        scales = (1 if pixels else size[axis % 2] for axis, pixels in enumerate(self.in_pixels))
        return tuple(part * scale for part, scale in zip(self.parts, scales, strict=True))


def as_rect(value: Any) -> Rect | None:
    if value is None or isinstance(value, Rect):
        return value
    parts = items(value)
    if len(parts) != 4 or min((floats := [finite(part, "a viewport or scissor") for part in parts])[2:]) < 0:
        raise refuse("a viewport or scissor", f"needs (x, y, width, height) with no negative size, not {value!r}.")
    in_pixels = tuple([isinstance(part, Integral) and not isinstance(part, bool) for part in parts])
    return Rect(tuple([int(parts[at]) if pixels else floats[at] for at, pixels in enumerate(in_pixels)]), in_pixels)


class DrawCall(NamedTuple):
    """The arguments of one draw, as given. They are checked when the pass is bound."""

    pipeline: Any
    mesh: Any = None
    count: Any = None
    first: Any = 0
    base_vertex: Any = 0
    instances: Any = 1
    indirect: Any = None
    stencil_ref: Any = 0
    viewport: Rect | None = None
    scissor: Rect | None = None
    groups: Any = None


class DrawArguments(TypedDict, total=False):
    count: int | str | None
    first: int
    base_vertex: int
    instances: int | str | View
    indirect: str | None
    stencil_ref: int
    viewport: Rectangle | None
    scissor: Rectangle | None
    groups: int | Sequence[int] | None


def _widened(value: Any) -> Any:
    """Sums of numpy's integers wrap, which would carry a draw past the checks of its range."""
    return int(value) if isinstance(value, np.integer) else value


def _as_groups(value: Any) -> Any:
    return tuple(value) if isinstance(value, list) or (isinstance(value, np.ndarray) and value.ndim) else value


_CAPTURES: dict[str, Callable[[Any], Any]] = {"viewport": as_rect, "scissor": as_rect, "groups": _as_groups}
_IMMUTABLE = frozenset(DrawArguments.__annotations__).difference(_CAPTURES)


def captured_arguments(arguments: Mapping[str, Any]) -> Mapping[str, Any]:
    if _IMMUTABLE.issuperset(arguments):
        return arguments
    known = DrawArguments.__annotations__
    if unknown := arguments.keys() - known.keys():
        name = min(unknown)
        raise TypeError(f'draw() has no argument "{name}". {suggestion(name, known)} Values go in bind={{...}}.')
    return {name: _CAPTURES[name](value) if name in _CAPTURES else value for name, value in arguments.items()}


class DrawList:
    """A pass's draws by number, and their bindings by key and then by number."""

    __slots__ = (
        "added",
        "arguments",
        "earlier",
        "many",
        "mixed",
        "numbers",
        "owner",
        "recent",
        "records",
        "refs",
        "retouched",
        "retouches",
        "sites",
    )

    def __init__(self, owner: "PassState") -> None:
        self.owner = owner
        self.added = 0
        self.earlier: dict[int, Any] = {}  # tuples in the order of `DrawCall`
        self.recent: list[Any] = []  # then the pipeline and mesh of each later draw: nothing for the GC
        self.arguments: dict[int, Mapping[str, Any]] = {}  # of those later draws that have more
        self.many: dict[int, ManyStore] = {}
        self.numbers: dict[str, dict[int, Array | bytes]] = {}  # bytes are a float32 4x4 matrix
        self.mixed: set[str] = set()  # the keys among those that hold anything but such bytes in their draws' order
        self.records: dict[tuple[str, int], object] = {}  # the kind of each structured or CUDA value among those
        self.refs: dict[str, dict[int, Refs]] = {}  # sorted, so that every refill numbers a draw's textures alike
        self.sites: dict[int, Site] = {}
        self.retouches = 0
        self.retouched: dict[int, int] = {}  # for each draw, the count at its last one. The latest is last.

    def retouch(self, number: int) -> None:
        """Stamps one draw and not its pass: it keeps its pipeline, its mesh, and all that it binds but textures."""
        self.retouches += 1
        self.retouched.pop(number, None)
        self.retouched[number] = self.retouches
        self.owner.graph.edited()

    def retouched_since(self, count: int) -> list[int]:
        return list(takewhile(lambda number: self.retouched[number] > count, reversed(self.retouched)))

    @property
    def calls(self) -> dict[int, Any]:
        """The arguments of every draw."""
        if self.recent:
            # Another device's thread may be here too. It empties these in the opposite order, once it has filed all.
            arguments, recent = self.arguments, self.recent
            pairs = zip(recent[0::2], recent[1::2], strict=True)
            for number, pair in enumerate(pairs, self.added - len(recent) // 2):
                given = arguments.get(number, {})
                self.earlier[number] = DrawCall(*pair, **(given and {name: _widened(given[name]) for name in given}))
            self.recent, self.arguments = [], {}
        return self.earlier

    def store(self, number: int, key: str, value: Array | Refs) -> None:
        if isinstance(value, tuple):
            if key not in self.refs:
                self.refs = dict(sorted({**self.refs, key: {}}.items()))
            self.refs[key][number] = value
        else:
            self.numbers.setdefault(key, {})[number] = value
            self.mixed.add(key)
            if value.dtype.names or type(value) is not np.ndarray:
                self.records[key, number] = kind_of(value)

    def value(self, number: int, key: str) -> Array | Refs | None:
        found = self.numbers.get(key, {}).get(number)
        return self.refs.get(key, {}).get(number) if found is None else unpack(found)

    def unbind(self, number: int, *keys: str) -> None:
        for key in keys:
            self.numbers.get(key, {}).pop(number, None)
            self.refs.get(key, {}).pop(number, None)
            self.records.pop((key, number), None)

    def require(self, number: int) -> None:
        is_recent = number >= self.added - len(self.recent) // 2
        if self.owner.draws is not self or not (is_recent or number in self.earlier):
            raise refuse(str(self.owner), "this draw was removed. Add a new one with draw().")

    def remove(self, number: int) -> None:
        self.require(number)
        self.unbind(number, *self.numbers, *self.refs)
        del self.calls[number]
        self.many.pop(number, None)
        self.sites.pop(number, None)
        self.retouched.pop(number, None)
        self.owner.edited()


class _Argument(Generic[_T]):
    """An argument of `draw()` that can be read and assigned later."""

    def __set_name__(self, owner: type, name: str) -> None:
        self._name, self._index = name, DrawCall._fields.index(name)

    @overload
    def __get__(self, draw: None, owner: type) -> Self: ...
    @overload
    def __get__(self, draw: "Draw", owner: type) -> _T: ...
    def __get__(self, draw: "Draw | None", owner: type) -> object:
        if draw is None:
            return self
        draw._list.require(draw._number)
        value = draw._list.calls[draw._number][self._index]
        return value.parts if isinstance(value, Rect) else value

    def __set__(self, draw: "Draw", value: _T) -> None:
        draw._list.require(draw._number)
        call = list(draw._list.calls[draw._number])
        call[self._index] = _CAPTURES[self._name](value) if self._name in _CAPTURES else _widened(value)
        draw._list.calls[draw._number] = tuple(call)
        if self._name in ("pipeline", "mesh"):
            draw._list.owner.edited()
        else:
            draw._list.retouch(draw._number)


class Draw:
    """One draw of a render pass. Its arguments can be assigned, and `draw[name] = value` binds a value."""

    __slots__ = ("_list", "_number")
    _list: DrawList
    _number: int

    pipeline = _Argument[Pipeline]()
    mesh = _Argument[Mesh | None]()
    count = _Argument[int | str | None]()
    first = _Argument[int]()
    base_vertex = _Argument[int]()
    instances = _Argument[int | str | View]()
    indirect = _Argument[str | None]()
    stencil_ref = _Argument[int]()
    viewport = _Argument[Rectangle | None]()
    scissor = _Argument[Rectangle | None]()
    groups = _Argument[int | Sequence[int] | None]()

    def remove(self) -> None:
        """Take the draw out of its pass."""
        self._list.remove(self._number)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Draw) and (other._list, other._number) == (self._list, self._number)

    def __hash__(self) -> int:
        return hash((self._list, self._number))

    def __setitem__(self, key: str, value: Any) -> None:
        draws, number = self._list, self._number
        draws.require(number)
        new = capture(value, key, draws.owner)
        old = draws.numbers.get(key, {}).get(number, draws.refs.get(key, {}).get(number))
        if differ_in_textures_alone(new, old):
            draws.retouch(number)
            draws.store(number, key, new)
            return
        if kind_of(new) != kind_of(old):
            draws.unbind(number, key)
            draws.owner.edited()
        draws.store(number, key, new)
        for dirty in draws.owner.graph.watchers:
            dirty.rows.setdefault((ColumnAddress(draws.owner), key), set()).add(number)

    def __getitem__(self, key: str) -> Any:
        value = self._list.value(self._number, key)
        if value is None:
            raise unknown_name(
                "this draw binds no", key, filter(self.__contains__, [*self._list.numbers, *self._list.refs])
            )
        return release(value)

    def __delitem__(self, key: str) -> None:
        self._list.require(self._number)
        self[key]
        self._list.unbind(self._number, key)
        self._list.owner.edited()

    def __contains__(self, key: object) -> bool:
        return isinstance(key, str) and self._list.value(self._number, key) is not None


class ManyStore(ValueStore):
    """What one draw_many draws and binds."""

    which: Array

    def __init__(self, address: ManyAddress, meshes: tuple[Mesh, ...], handle: "DrawMany") -> None:
        super().__init__(address.owner.graph.watchers)
        self.address, self.meshes, self.handle = address, meshes, handle

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        freeze(self.which)


class DrawMany(Scope):
    """Many objects in one draw. `draw[name] = value` binds a value; arrays are indexed by the instance index."""

    _store: ManyStore

    def __init__(
        self, draws: DrawList, pipeline: Pipeline, meshes: Sequence[Mesh], which: ArrayLike, bind: Bindings | None
    ) -> None:
        self._list, self._number = draws, draws.added
        checked = tuple(instance(mesh, Mesh, f"{self}: each of the meshes") for mesh in items(meshes))
        if not checked:
            raise refuse(str(self), "needs at least one mesh.")
        store = self._store = ManyStore(ManyAddress(draws.owner, draws.added), checked, self)
        self._set_which(which)
        store.values = capture_all(bind, self)
        draws.many[draws.added], draws.sites[draws.added] = store, user_site()
        draws.recent += (pipeline, checked)
        draws.added += 1
        self._stamp()

    @property
    def which(self) -> Array:
        """For each object, the index of its mesh. Assign a new array to change it."""
        return self._store.which

    @which.setter
    def which(self, value: ArrayLike) -> None:
        self._list.require(self._number)
        self._set_which(value)

    def _set_which(self, value: ArrayLike) -> None:
        store, array = self._store, numbers(value, "draw_many: which")
        if array.ndim != 1 or (array.size and array.dtype.kind not in "iu"):
            raise refuse(str(self), f"`which` needs a flat array of integers, not {describe(array)}.")
        which = array.astype(np.intp)
        if which.view(np.uintp).max(initial=0) >= len(store.meshes):  # as unsigned, a negative index is huge
            span = f"from {array.min()} to {array.max()}"
            raise refuse(str(self), f"`which` runs {span}, but there are {len(store.meshes)} meshes.")
        freeze(which)
        store.which = which
        for dirty in store.watchers:
            dirty.values.add((store.address, WHICH))
            dirty.resized.add((store.address, WHICH))

    def remove(self) -> None:
        """Take the draw out of its pass."""
        self._list.remove(self._number)

    def __setitem__(self, key: str, value: Any) -> None:
        self._list.require(self._number)
        super().__setitem__(key, value)

    def __setattr__(self, name: str, value: Any) -> None:
        if name != "which" and name[0] != "_":
            raise unknown_setting(self, name, f'To bind a value, write draw["{name}"] = ...')
        super().__setattr__(name, value)

    def _stamp(self) -> None:
        self._list.owner.edited()

    def __str__(self) -> str:
        return f"draw_many in {self._list.owner}"


def handles_of(draws: DrawList) -> tuple[Draw | DrawMany, ...]:
    def handle(number: int) -> Draw:
        draw = Draw()
        draw._list, draw._number = draws, number
        return draw

    numbers = *draws.earlier, *range(draws.added - len(draws.recent) // 2, draws.added)
    return tuple(draws.many[number].handle if number in draws.many else handle(number) for number in numbers)
