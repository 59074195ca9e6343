"""Geometry as a scene holds it: a mesh with its material and morph targets, and the skins that bend it."""

from collections.abc import Mapping
from dataclasses import KW_ONLY, dataclass, field
from typing import Literal, cast, get_args

import numpy as np

from rendergraph.core.checks import Array, describe, instance, items, refuse, whole
from rendergraph.core.errors import one_of
from rendergraph.graph.mesh import Mesh
from rendergraph.scene.fields import settle
from rendergraph.scene.materials import PLAIN, Material
from rendergraph.scene.transforms import affine, floats, read_only

PrimitiveKind = Literal["points", "lines", "triangles"]
CORNERS = {"points": 1, "lines": 2, "triangles": 3}
MORPHED = {"position": 3, "normal": 3, "tangent": 3, "texcoord": 2, "texcoord1": 2, "color": 4}
"""The attributes that morph targets may change, with the widths of their differences."""
INFLUENCES = (("joints", "weights"), ("joints1", "weights1"))

_WIDTHS = MORPHED | {"tangent": 4} | {name: 4 for pair in INFLUENCES for name in pair}


@dataclass(frozen=True, eq=False)
class Primitive:
    """A mesh with its material: a list of `"triangles"`, `"lines"` or `"points"`. Nodes may share it.

    The mesh holds arrays, and has a `position`. It may have `normal`, `tangent`, `texcoord`, `texcoord1`, `color`
    (linear RGB or RGBA), `joints` with `weights`, and `joints1` with `weights1`. Without normals it is shaded flat.
    """

    mesh: Mesh
    material: Material = PLAIN
    _: KW_ONLY
    topology: PrimitiveKind = "triangles"
    targets: Mapping[str, Array] = field(default_factory=dict)
    """Morph targets: for an attribute's name, the differences as float32 of shape (targets, vertices, width)."""

    def __post_init__(self) -> None:
        instance(self.material, Material, "Primitive: material")
        one_of(self.topology, get_args(PrimitiveKind), "Primitive: topology")
        _check_mesh(instance(self.mesh, Mesh, "Primitive: mesh"), self.topology)
        if not isinstance(self.targets, Mapping):
            raise refuse("Primitive: targets", f"needs a dict of arrays, not {type(self.targets).__name__}.")
        settle(self, "targets", {name: self._differences(name) for name in self.targets})
        if len({len(each) for each in self.targets.values()}) > 1:
            raise refuse("Primitive: targets", "each attribute needs the same number of targets.")

    def _differences(self, name: str) -> Array:
        attributes = arrays(self.mesh)
        one_of(name, MORPHED.keys() & attributes.keys(), "Primitive: a key of targets")
        array = floats(self.targets[name], what := f'Primitive: targets["{name}"]')
        shape = len(attributes[name]), min(MORPHED[name], attributes[name].shape[1])
        if array.shape[1:] != shape:
            raise refuse(what, f"needs the shape (targets, {shape[0]}, {shape[1]}), not {array.shape}.")
        return read_only(array.astype(np.float32))


@dataclass(frozen=True, eq=False)
class Skin:
    """The skeleton that a mesh's `joints` index. A skinned mesh follows its joints, and not its own node."""

    joints: tuple[int, ...]
    """Indices of nodes."""
    inverse_binds: Array
    """For each joint, the 4x4 matrix from the mesh's space to the joint's."""

    def __post_init__(self) -> None:
        settle(self, "joints", tuple(whole(joint, "Skin: joints") for joint in items(self.joints)))
        settle(self, "inverse_binds", affine(self.inverse_binds, "Skin: inverse_binds", many=True))
        if len(self.inverse_binds) != len(self.joints) or not self.joints:
            raise refuse("Skin", f"has {len(self.joints)} joints and {len(self.inverse_binds)} inverse binds.")


def arrays(mesh: Mesh) -> dict[str, Array]:
    """The attributes of a primitive's mesh."""
    return cast(dict[str, Array], mesh.attributes)


def elements(primitive: Primitive) -> Array:
    """The vertex indices, with a row for each triangle, line or point."""
    mesh = primitive.mesh
    indices = np.arange(len(mesh.attributes["position"]), dtype=np.uint32) if mesh.indices is None else mesh.indices
    return cast(Array, indices).reshape(-1, CORNERS[primitive.topology])


def target_count(primitive: Primitive) -> int:
    return len(next(iter(primitive.targets.values()), ()))


def highest_joint(primitive: Primitive) -> int:
    """-1 for a mesh without joints."""
    attributes = arrays(primitive.mesh)
    return max((int(attributes[name].max(initial=0)) for name, _ in INFLUENCES if name in attributes), default=-1)


def _check_mesh(mesh: Mesh, topology: str) -> None:
    what, attributes = "A scene's mesh", arrays(mesh)
    if any(isinstance(each, str) for each in (mesh.indices, *attributes.values())):
        raise refuse(what, "needs arrays, not the names of graph buffers.")
    if "position" not in attributes:
        raise refuse(what, f'needs an attribute "position", but has {sorted(attributes)}.')
    for name in attributes.keys() & _WIDTHS.keys():
        array, is_index = attributes[name], name.startswith("joints")
        fits = array.shape[1:] == (_WIDTHS[name],) or (name == "color" and array.shape[1:] == (3,))
        if not fits or array.dtype.kind not in ("iu" if is_index else "f"):
            needs = f"{'integers' if is_index else 'floats'} of shape (vertices, {_WIDTHS[name]})"
            raise refuse(what, f'"{name}" needs {needs}, not {describe(array)}.')
        if array.dtype.kind == "i" and array.min(initial=0) < 0:
            raise refuse(what, f'"{name}" cannot be negative.')
    for joints, weights in INFLUENCES:
        if (joints in attributes) != (weights in attributes):
            raise refuse(what, f'needs both "{joints}" and "{weights}", or neither.')
    count = len(attributes["position"] if mesh.indices is None else mesh.indices)
    if count % CORNERS[topology]:
        raise refuse(what, f"{count} corners are not a whole number of {topology}. Give topology=, if it is another.")
