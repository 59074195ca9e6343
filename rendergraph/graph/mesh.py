"""Vertices and indices."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from rendergraph.core.checks import Array, describe, refuse
from rendergraph.core.errors import suggestion
from rendergraph.core.names import Named
from rendergraph.core.records import record
from rendergraph.core.views import View, whole_name
from rendergraph.graph.arrays import convert, freeze, numbers
from rendergraph.graph.assets import Asset

RESTART = 2**32 - 1  # the index that ends a strip
_LONGEST_ARRAY = 32  # of numbers in one vertex input: more suggests that rows and columns were swapped


@record(eq=False)
class PerInstance:
    rows: ArrayLike | str


def per_instance(rows: ArrayLike | str) -> PerInstance:
    """Marks a mesh attribute as having a row for each instance: `Mesh(position=corners, offset=per_instance(places))`.

    `rows` is an array or the name of a graph buffer. A draw's `instances=` says how many of the rows to draw.
    """
    return PerInstance(rows)


Attribute = ArrayLike | str | PerInstance


class IndexRange(NamedTuple):
    length: int
    highest: int  # no index is above it
    restarts: bool


class MeshShape(NamedTuple):
    attributes: tuple[tuple[str, Any], ...]
    indices: Any  # an IndexRange, a buffer's name or None
    vertex_count: int | None  # None where graph buffers hold every attribute
    per_instance: frozenset[str] = frozenset()


class Mesh(Asset):
    """Indices and vertex attributes: arrays with a row for each vertex, or names of graph buffers.

    Attributes are matched to vertex inputs by variable name or HLSL semantic, ignoring case and an `in_` prefix.
    A field of a structured buffer is found by the attribute's name, or is written "buffer.field".
    A row may be a matrix or an array, and `per_instance` gives an attribute a row for each instance instead.
    Among the indices, 0xFFFFFFFF, or 0xFFFF in uint16, ends a strip, for `Pipeline(primitive_restart=True)`.
    """

    _outline: MeshShape

    def __init__(self, indices: ArrayLike | str | None = None, **attributes: Attribute) -> None:
        super().__init__()
        self._indices: Array | str | None = None
        self._attributes: dict[str, Array | str] = {}
        self._per_instance: frozenset[str] = frozenset()
        self._set(indices, attributes)

    @property
    def indices(self) -> Array | str | None:
        """The indices as a flat, read-only array, the name of their buffer, or None."""
        return self._indices

    @property
    def attributes(self) -> dict[str, Array | str]:
        """The attributes by name, as read-only arrays or names of buffers."""
        return Named(self._attributes, "the mesh has no attribute")

    @property
    def revision(self) -> int:
        """A number that grows with every `update`."""
        return self._version

    def update(self, indices: ArrayLike | str | None = None, **attributes: Attribute) -> None:
        """Replace the indices or some attributes, from the next frame on. Lengths may change; `per_instance` stays."""
        if unknown := attributes.keys() - self._attributes.keys():
            name = min(unknown)
            raise refuse("Mesh.update", f'the mesh has no attribute "{name}". {suggestion(name, self._attributes)}')
        before = self._outline
        self._set(indices, attributes)
        self._changed(before)

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        freeze(self._indices, *self._attributes.values())

    def _set(self, indices: ArrayLike | str | None, given: dict[str, Attribute]) -> None:
        instanced = self._per_instance | {name for name, value in given.items() if isinstance(value, PerInstance)}
        attributes = self._attributes | {name: _attribute(name, value) for name, value in given.items()}
        count = _rows({name: value for name, value in attributes.items() if name not in instanced}, "vertex")
        _rows({name: value for name, value in attributes.items() if name in instanced}, "instance")
        new_indices = self._indices if indices is None else _indices(indices, count)
        shape: Any = new_indices
        if isinstance(new_indices, np.ndarray):
            shape = _range_of(new_indices)
            if count is not None and shape.length and shape.highest >= count:
                raise refuse("Mesh", f"index {shape.highest} is out of range for {count} vertices. Indices start at 0.")
            if count and not any(isinstance(value, str) for value in attributes.values()):
                shape = shape._replace(highest=count - 1)  # nothing is left to check, so other indices record nothing
        forms = tuple((name, v if isinstance(v, str) else (v.dtype, v.shape)) for name, v in attributes.items())
        self._indices, self._attributes, self._per_instance = new_indices, attributes, instanced
        self._outline = MeshShape(forms, shape, count, instanced)


def _rows(attributes: dict[str, Array | str], unit: str) -> int | None:
    lengths = {name: len(value) for name, value in attributes.items() if not isinstance(value, str)}
    if len(set(lengths.values())) > 1:
        raise refuse("Mesh", f"each attribute needs one row for each {unit}, but their lengths are {lengths}.")
    return next(iter(lengths.values()), None)


def _range_of(indices: Array) -> IndexRange:
    if (highest := int(indices.max(initial=0))) != RESTART:
        return IndexRange(len(indices), highest, False)
    return IndexRange(len(indices), int(indices.max(initial=0, where=indices != RESTART)), True)


def _frozen(array: Array) -> Array:
    freeze(copy := np.array(array, order="C"))
    return copy


def _attribute(name: str, value: Attribute) -> Array | str:
    value = value.rows if isinstance(value, PerInstance) else value
    if isinstance(value, str | View):
        return whole_name(value, "Mesh")
    what = f'Mesh attribute "{name}"'
    array = numbers(value, what)
    if array.dtype.names or not array.ndim or not all(1 <= side <= _LONGEST_ARRAY for side in array.shape[1:]):
        wanted = "numbers of shape (vertices, 1 to 4), or rows that are matrices or short arrays"
        raise refuse(what, f"needs {wanted}, not {describe(array)}.")
    try:
        return _frozen(convert(array, np.float32) if array.dtype.kind == "f" else array)
    except ValueError as error:
        raise refuse(what, f"{describe(array)} cannot be used: {error}.") from None


def _indices(value: ArrayLike | str, vertices: int | None) -> Array | str:
    if isinstance(value, str | View):
        return whole_name(value, "Mesh")
    array = numbers(value, "Mesh indices")
    if array.size and array.dtype.kind not in "iu":
        raise refuse("Mesh indices", f"need integers, not {describe(array)}. Attributes go by name: position=...")
    if array.dtype.type is np.uint16 and vertices is not None and vertices <= 0xFFFF:  # or else it is a vertex
        array = np.where(array == 0xFFFF, RESTART, array.astype(np.uint32))
    try:
        return _frozen(convert(array, np.uint32).ravel())
    except ValueError as error:
        raise refuse("Mesh indices", f"{describe(array)} cannot be used: {error}.") from None


def shape_of(mesh: Mesh) -> MeshShape:
    return mesh._outline
