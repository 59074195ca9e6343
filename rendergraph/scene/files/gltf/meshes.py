"""glTF's meshes as primitives."""

from dataclasses import replace
from typing import Any

import numpy as np

from rendergraph.core.checks import Array
from rendergraph.scene.files.building import check_indices, checked_mesh
from rendergraph.scene.files.folder import ModelFolder
from rendergraph.scene.files.gltf.accessors import Accessors
from rendergraph.scene.files.gltf.compression import decode_draco
from rendergraph.scene.files.gltf.document import JsonObject
from rendergraph.scene.files.gltf.extensions import DRACO
from rendergraph.scene.files.gltf.materials import GltfMaterials
from rendergraph.scene.files.polygons import fan, strip
from rendergraph.scene.materials import TEXCOORDS
from rendergraph.scene.primitives import INFLUENCES, MORPHED, Primitive, PrimitiveKind
from rendergraph.scene.surfaces import ready_for_normal_maps
from rendergraph.scene.transforms import unit

_Semantics = dict[str, tuple[Any, ...]]  # for each attribute, its name in glTF and the widths that it may have
_FLOATS: _Semantics = {
    "position": ("POSITION", 3),
    "normal": ("NORMAL", 3),
    "tangent": ("TANGENT", 4),
    "color": ("COLOR_0", 3, 4),
}
_MOST_SETS = 16  # of four joints each


class GltfMeshes:
    """Primitives share a `Mesh` where they have the same accessors."""

    def __init__(self, accessors: Accessors, materials: GltfMaterials, folder: ModelFolder) -> None:
        self._accessors, self._materials, self._folder = accessors, materials, folder
        self._meshes: dict[str, tuple[Primitive, ...]] = {}
        self._shapes: dict[object, Primitive] = {}

    def primitives(self, mesh: JsonObject) -> tuple[Primitive, ...]:
        if mesh.place not in self._meshes:
            drawn = [each for each in mesh.children("primitives") if "POSITION" in each.child("attributes")]
            self._meshes[mesh.place] = tuple(map(self._primitive, drawn))
        return self._meshes[mesh.place]

    def _primitive(self, source: JsonObject) -> Primitive:
        material, sets = self._materials.of(source)
        bumps = material.normal_map or material.clearcoat_normal_map
        key = source.without("material"), sets, bumps and bumps.texcoord
        if key in self._shapes:
            return replace(self._shapes[key], material=material)
        semantics = _FLOATS | {name: (f"TEXCOORD_{number}", 2) for name, number in zip(TEXCOORDS, sets, strict=True)}
        indices, attributes = self._vertices(source, semantics)
        targets = self._targets(source, semantics, attributes)
        topology, indices = _as_list(source.whole("mode", 4, most=6), indices)
        if 2 * indices.size < len(attributes["position"]):  # Many primitives may each use a piece of one large array.
            used, indices = np.unique(indices, return_inverse=True)
            attributes = {name: values[used] for name, values in attributes.items()}
            targets = {name: values[:, used] for name, values in targets.items()}
        primitive = Primitive(checked_mesh(indices, attributes), material, topology=topology, targets=targets)
        self._shapes[key] = ready_for_normal_maps(primitive)
        return self._shapes[key]

    def _vertices(self, source: JsonObject, semantics: _Semantics) -> tuple[Array, dict[str, Array]]:
        given, read = source.child("attributes"), self._accessors
        indices: Array | None = None
        stored: dict[str, Array] = {}
        # A file may hold plain arrays beside the compressed ones. Those are exact, and need no decoder.
        if "bufferView" not in (position := given.follow("POSITION", "accessors")):
            if packed := source.extension(DRACO):
                indices, stored = decode_draco(read.view(packed), packed)
            elif "sparse" not in position:
                raise position.damaged("has no data. It may be compressed in a way that is not supported")
        attributes = {
            name: read.floats(given, semantic, *widths, stored=stored.get(semantic))
            for name, (semantic, *widths) in semantics.items()
            if semantic in given
        }
        sets = [(f"JOINTS_{number}", f"WEIGHTS_{number}") for number in range(_MOST_SETS)]
        sets = [(joints, weights) for joints, weights in sets if joints in given and weights in given]
        for joints, weights in sets:
            attributes[joints] = read.integers(given, joints, 4, stored.get(joints))
            attributes[weights] = read.floats(given, weights, 4, stored=stored.get(weights))
        count = len(attributes["position"])
        if any(len(values) != count for values in attributes.values()):
            raise given.damaged(f"differ in length: { {name: len(values) for name, values in attributes.items()} }")
        if sets:
            attributes |= self._influences(
                *(np.hstack([attributes.pop(name) for name in names]) for names in zip(*sets, strict=True))
            )
        if indices is None:
            indices = read.integers(source, "indices", 1).ravel() if "indices" in source else np.arange(count)
        check_indices(indices, count)
        _tidy(attributes)
        return indices, attributes

    def _influences(self, joints: Array, weights: Array) -> dict[str, Array]:
        """Of more than a mesh holds, each vertex keeps its heaviest."""
        if weights.shape[1] > (most := 4 * len(INFLUENCES)):
            order = np.argsort(-weights, axis=1, kind="stable")
            joints, weights = np.take_along_axis(joints, order, 1), np.take_along_axis(weights, order, 1)
            if weights[:, most:].any():
                self._folder.warn(f"only the {most} heaviest joints of each vertex are used")
        return {
            name: values[:, start : start + 4]
            for names, start in zip(INFLUENCES, range(0, weights.shape[1], 4), strict=False)
            for name, values in zip(names, (joints, weights), strict=True)
        }

    def _targets(self, source: JsonObject, semantics: _Semantics, base: dict[str, Array]) -> dict[str, Array]:
        targets, found = source.children("targets"), {}
        for name in (name for name in MORPHED if name in base):
            if any(semantics[name][0] in target for target in targets):
                shape = len(targets), len(base[name]), min(MORPHED[name], base[name].shape[1])
                self._folder.spend(12 * shape[0] * shape[1] * shape[2])
                found[name] = np.zeros(shape, np.float32)
                for target, differences in zip(targets, found[name], strict=True):
                    if semantics[name][0] in target:
                        rows = self._accessors.floats(target, semantics[name][0], 2, 3, 4)[:, : shape[2]]
                        if len(rows) != shape[1]:
                            raise target.damaged(f"has {len(rows)} rows for {shape[1]} vertices")
                        differences[:, : rows.shape[1]] = np.nan_to_num(rows, posinf=0, neginf=0)
        if targets and not found:  # Their weights may still be animated.
            self._folder.spend(12 * len(targets) * base["position"].size)
            found["position"] = np.zeros((len(targets), *base["position"].shape), np.float32)
        return found


def _tidy(attributes: dict[str, Array]) -> None:
    """Undo what quantisation does to lengths and sums."""
    if "normal" in attributes:
        attributes["normal"] = unit(np.nan_to_num(attributes["normal"], posinf=0, neginf=0))
    else:
        attributes.pop("tangent", None)  # glTF says to ignore them.
    pairs = [(joints, weights) for joints, weights in INFLUENCES if joints in attributes]
    total = sum(attributes[weights].sum(axis=1, keepdims=True) for _, weights in pairs)
    for number, (joints, weights) in enumerate(pairs):
        # A vertex with no weight at all follows its first joint. A joint with no weight may be any number.
        attributes[weights] = np.where(np.greater(total, 0), attributes[weights] / total, (not number, 0, 0, 0))
        attributes[joints] = np.where(attributes[weights] != 0, attributes[joints], 0).clip(0, 65535).astype(np.uint16)


def _as_list(mode: int, indices: Array) -> tuple[PrimitiveKind, Array]:
    """Strips, loops and fans as plain lists, so that a renderer has three kinds to draw and not seven."""
    count = len(indices)
    match mode:
        case 0:
            return "points", indices
        case 1:
            return "lines", indices[: count - count % 2]
        case 2 | 3:
            segments = np.column_stack([indices, np.roll(indices, -1)])
            return "lines", (segments if mode == 2 else segments[:-1]).ravel()
        case 4:
            return "triangles", indices[: count - count % 3]
    return "triangles", indices[strip(count) if mode == 5 else fan(count)].ravel()
