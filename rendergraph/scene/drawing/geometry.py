"""All the meshes of a scene in one set of buffers, so that one draw can reach any of them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from rendergraph.core.checks import Array
from rendergraph.graph.mesh import Mesh
from rendergraph.scene.drawing.parts import record
from rendergraph.scene.primitives import INFLUENCES, MORPHED, Primitive, arrays, elements, target_count
from rendergraph.scene.surfaces import ready_for_normal_maps

# For each attribute, its buffer and its first column there.
_PLACES = {
    "position": ("positions", 0),
    "normal": ("normals", 0),
    "tangent": ("tangents", 0),
    "texcoord": ("texcoords", 0),
    "texcoord1": ("texcoords", 2),
    "color": ("colors", 0),
}
_WIDTHS = {"positions": 3, "normals": 3, "tangents": 4, "texcoords": 4, "colors": 4}
_INFLUENCE = record(joints="8u4", weights="8f4")

VERTEX_BUFFERS = tuple(_WIDTHS)


class ShapeKey(NamedTuple):
    """Primitives with equal keys share their vertices."""

    mesh: Mesh
    revision: int
    topology: str
    tangents_from: int | None
    morphs: Primitive | None


def key_of(primitive: Primitive) -> ShapeKey:
    mesh, material = primitive.mesh, primitive.material
    bumps = material.normal_map or material.clearcoat_normal_map
    morphs = primitive if primitive.targets else None
    return ShapeKey(mesh, mesh.revision, primitive.topology, bumps.texcoord if bumps else None, morphs)


@dataclass(frozen=True)
class PackedShape:
    """Where a mesh lies in the buffers."""

    first_vertex: int
    vertex_count: int
    first_index: int
    index_count: int
    first_reversed: int
    first_influence: int
    first_difference: tuple[int, ...]
    centre: Array
    reach: Array
    morph_reach: Array  # how much further the targets take it, with all their weights at 1


class SceneGeometry:
    """`deformed` has a key for each primitive of each node that morphs or is skinned. Their copies come first."""

    def __init__(self, primitives: dict[ShapeKey, Primitive], deformed: Sequence[ShapeKey]) -> None:
        self.keys = frozenset(primitives), tuple(deformed)
        # Making a primitive anew checks that its mesh still fits it after an update.
        ready = {
            key: ready_for_normal_maps(replace(each) if key.revision else each) for key, each in primitives.items()
        }
        counts = {key: len(primitive.mesh.attributes["position"]) for key, primitive in ready.items()}
        self.first_deformed = np.cumsum([0, *(counts[key] for key in deformed)])
        self.deformed_count = int(self.first_deformed[-1])
        self.colored = any("color" in key.mesh.attributes for key in primitives)

        total = self.deformed_count + sum(counts.values())
        self.buffers = {name: np.zeros((total, width), np.float32) for name, width in _WIDTHS.items()}
        self.buffers["colors"][:] = 1
        self._vertex_count = self.deformed_count
        self._indices = _Pile(np.empty(0, np.uint32))
        self._influences = _Pile(np.empty(0, _INFLUENCE))
        self._differences = _Pile(np.empty((0, 4), np.float32))
        self.shapes = {key: self._pack(primitive) for key, primitive in ready.items()}
        self.buffers |= {
            "indices": self._indices.take(),
            "influences": self._influences.take(),
            "differences": self._differences.take(),
        }

    def _pack(self, primitive: Primitive) -> PackedShape:
        attributes, corners = arrays(primitive.mesh), elements(primitive)
        first, count = self._vertex_count, len(attributes["position"])
        self._vertex_count += count
        for name in attributes.keys() & _PLACES.keys():
            (buffer, column), values = _PLACES[name], attributes[name]
            self.buffers[buffer][first : first + count, column : column + values.shape[1]] = values
        first_index = self._indices.add(corners.ravel())
        first_reversed = self._indices.add(corners[:, ::-1].ravel()) if corners.shape[1] == 3 else first_index
        moves = primitive.targets.get("position", np.zeros((0, 0, 3)))
        return PackedShape(
            first,
            count,
            first_index,
            corners.size,
            first_reversed,
            self._influences.add(_influences(attributes)) if "joints" in attributes else -1,
            tuple(self._pack_differences(primitive, name) for name in MORPHED),
            *_box(attributes["position"]),
            np.abs(moves).max(axis=1, initial=0).sum(axis=0),
        )

    def _pack_differences(self, primitive: Primitive, name: str) -> int:
        if name not in primitive.targets or not target_count(primitive):
            return -1
        rows = primitive.targets[name].reshape(-1, primitive.targets[name].shape[2])
        return self._differences.add(np.pad(rows, ((0, 0), (0, 4 - rows.shape[1]))))


class _Pile:
    """Arrays that will be one."""

    def __init__(self, empty: Array) -> None:
        self._arrays, self._length = [empty], 0

    def add(self, rows: Array) -> int:
        self._arrays.append(rows)
        self._length += len(rows)
        return self._length - len(rows)

    def take(self) -> Array:
        arrays, self._arrays = self._arrays, []
        return np.concatenate(arrays)


def _influences(attributes: dict[str, Array]) -> Array:
    rows = np.zeros(len(attributes["position"]), _INFLUENCE)
    for at, (joints, weights) in zip((slice(0, 4), slice(4, 8)), INFLUENCES, strict=True):
        if joints in attributes:
            rows["joints"][:, at], rows["weights"][:, at] = attributes[joints], attributes[weights]
    return rows


def _box(points: Array) -> tuple[Array, Array]:
    """Its centre, and the way from there to a corner."""
    if not np.isfinite(points).all():
        points = points[np.isfinite(points).all(axis=1)]
    if not len(points):
        return np.zeros(3), np.zeros(3)
    axes = np.ascontiguousarray(points.T)  # many times faster to reduce
    low, high = axes.min(axis=1).astype(float), axes.max(axis=1).astype(float)
    return (low + high) / 2, (high - low) / 2
