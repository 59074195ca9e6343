"""Vertices and indices."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from rendergraph.core.checks import Array, describe, refuse
from rendergraph.core.errors import suggestion
from rendergraph.core.views import View, whole_name
from rendergraph.graph.arrays import convert, numbers
from rendergraph.graph.assets import Asset


class MeshShape(NamedTuple):
    attributes: tuple[tuple[str, Any], ...]
    indices: Any
    vertex_count: int | None  # None where graph buffers hold every attribute


class Mesh(Asset):
    """Indices and vertex attributes: arrays with a row for each vertex, or names of graph buffers.

    Attributes are matched to vertex inputs by variable name or HLSL semantic, ignoring case and an `in_` prefix.
    A field of a structured buffer is found by the attribute's name, or is written "buffer.field".
    """

    _outline: MeshShape

    def __init__(self, indices: ArrayLike | str | None = None, **attributes: ArrayLike | str) -> None:
        super().__init__()
        self._indices: Array | str | None = None
        self._attributes: dict[str, Array | str] = {}
        self._set(indices, attributes)

    @property
    def indices(self) -> Array | str | None:
        """The indices as a flat, read-only array, the name of their buffer, or None."""
        return self._indices

    @property
    def attributes(self) -> dict[str, Array | str]:
        """The attributes by name, as read-only arrays or names of buffers."""
        return dict(self._attributes)

    def update(self, indices: ArrayLike | str | None = None, **attributes: ArrayLike | str) -> None:
        """Replace the indices or some attributes, from the next frame on. Lengths may change."""
        if unknown := attributes.keys() - self._attributes.keys():
            name = min(unknown)
            raise refuse("Mesh.update", f'the mesh has no attribute "{name}". {suggestion(name, self._attributes)}')
        before = self._outline
        self._set(indices, attributes)
        self._changed(before)

    def _set(self, indices: ArrayLike | str | None, given: dict[str, ArrayLike | str]) -> None:
        attributes = self._attributes | {name: _attribute(name, value) for name, value in given.items()}
        new_indices = self._indices if indices is None else _indices(indices)
        lengths = {name: len(value) for name, value in attributes.items() if not isinstance(value, str)}
        if len(set(lengths.values())) > 1:
            raise refuse("Mesh", f"each attribute needs one row for each vertex, but their lengths are {lengths}.")
        count = next(iter(lengths.values()), None)
        shape: Any = new_indices
        if isinstance(new_indices, np.ndarray):
            shape = len(new_indices), int(new_indices.max(initial=0))
            if count is not None and len(new_indices) and shape[1] >= count:
                raise refuse("Mesh", f"index {shape[1]} is out of range for {count} vertices. Indices start at 0.")
        forms = tuple((name, v if isinstance(v, str) else (v.dtype, v.shape)) for name, v in attributes.items())
        self._indices, self._attributes, self._outline = new_indices, attributes, MeshShape(forms, shape, count)


def _frozen(array: Array) -> Array:
    copy = np.array(array, order="C")
    copy.flags.writeable = False
    return copy


def _attribute(name: str, value: ArrayLike | str) -> Array | str:
    if isinstance(value, str | View):
        return whole_name(value, "Mesh")
    what = f'Mesh attribute "{name}"'
    array = numbers(value, what)
    if array.dtype.names or array.ndim not in (1, 2) or (array.ndim == 2 and not 1 <= array.shape[1] <= 4):
        raise refuse(what, f"needs numbers of shape (vertices, 1 to 4), not {describe(array)}.")
    try:
        return _frozen(convert(array, np.float32) if array.dtype.kind == "f" else array)
    except ValueError as error:
        raise refuse(what, f"{describe(array)} cannot be used: {error}.") from None


def _indices(value: ArrayLike | str) -> Array | str:
    if isinstance(value, str | View):
        return whole_name(value, "Mesh")
    array = numbers(value, "Mesh indices")
    if array.size and array.dtype.kind not in "iu":
        raise refuse("Mesh indices", f"need integers, not {describe(array)}. Attributes go by name: position=...")
    try:
        return _frozen(convert(array, np.uint32).ravel())
    except ValueError as error:
        raise refuse("Mesh indices", f"{describe(array)} cannot be used: {error}.") from None


def shape_of(mesh: Mesh) -> MeshShape:
    return mesh._outline
