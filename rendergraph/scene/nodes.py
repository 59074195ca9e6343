"""A place in a scene, and what stands there."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from rendergraph.core.checks import Array, flag, instance, items, refuse
from rendergraph.core.errors import suggestion
from rendergraph.core.names import public_names, unknown_setting
from rendergraph.scene.hierarchy import Hierarchy
from rendergraph.scene.materials import Material
from rendergraph.scene.optics import Lens, Light
from rendergraph.scene.primitives import Primitive, Skin, highest_joint, target_count
from rendergraph.scene.transforms import affine, floats, read_only


class SceneNode:
    """One of `scene.nodes`, with a `name`. All but its `index` can be assigned; its arrays are read-only."""

    __slots__ = ("_camera", "_hierarchy", "_index", "_instances", "_light", "_nodes", "_primitives", "name")

    def __init__(self, hierarchy: Hierarchy, nodes: list[SceneNode], name: str) -> None:
        self._hierarchy, self._nodes, self._index, self.name = hierarchy, nodes, len(nodes), name
        self._primitives: tuple[Primitive, ...] = ()
        self._instances: Array | None = None
        self._light: Light | None = None
        self._camera: Lens | None = None

    def __setattr__(self, name: str, value: Any) -> None:
        if name == "name":
            instance(value, str, "SceneNode.name")
        elif not hasattr(SceneNode, name):
            hint = suggestion(name, public_names(SceneNode))
            raise unknown_setting("a SceneNode", name, f"To move, turn or scale it, assign its transform. {hint}")
        super().__setattr__(name, value)

    def __repr__(self) -> str:
        return f"<SceneNode {self._index} {self.name!r}>"

    @property
    def index(self) -> int:
        """Its place in `scene.nodes`, which never changes. For a glTF file it is the node's index there."""
        return self._index

    @property
    def parent(self) -> SceneNode | None:
        """The node that it moves with. Assigning another keeps `transform`."""
        parent = int(self._hierarchy.parents[self._index])
        return None if parent < 0 else self._nodes[parent]

    @parent.setter
    def parent(self, parent: SceneNode | None) -> None:
        ancestor = parent
        index = -1 if parent is None else index_in(self._nodes, parent, "SceneNode.parent")
        while ancestor is not None:
            if ancestor is self:
                raise refuse("SceneNode.parent", f"{self} would be its own ancestor.")
            ancestor = ancestor.parent
        self._hierarchy.parents[self._index] = index
        self._hierarchy.restructure()

    @property
    def transform(self) -> Array:
        """The 4x4 matrix from its space to its parent's, where no animation moves it."""
        return read_only(self._hierarchy.local[self._index].copy())

    @transform.setter
    def transform(self, matrix: ArrayLike) -> None:
        self._hierarchy.place(self._index, affine(matrix, "SceneNode.transform"))

    @property
    def visible(self) -> bool:
        """False hides its primitives and its light, and those of its descendants."""
        return bool(self._hierarchy.visible[self._index])

    @visible.setter
    def visible(self, visible: bool) -> None:
        self._hierarchy.visible[self._index] = flag(visible, "SceneNode.visible")

    @property
    def primitives(self) -> tuple[Primitive, ...]:
        """What is drawn there."""
        return self._primitives

    @primitives.setter
    def primitives(self, given: Iterable[Primitive]) -> None:
        primitives = tuple(instance(each, Primitive, "SceneNode.primitives") for each in items(given))
        if len(counts := set(map(target_count, primitives)) - {0}) > 1:
            raise refuse("SceneNode.primitives", f"they differ in their numbers of morph targets: {sorted(counts)}.")
        _check_joints(primitives, self.skin)
        self._primitives = primitives
        if not counts:
            self._hierarchy.weights.pop(self._index, None)
        elif len(self.weights) not in counts:
            self._hierarchy.weights[self._index] = read_only(np.zeros(counts.pop()))
        self._hierarchy.restructure()

    @property
    def material(self) -> Material | None:
        """That of its first primitive. Assigning gives it to all of them, and leaves other nodes alone."""
        return self._primitives[0].material if self._primitives else None

    @material.setter
    def material(self, material: Material) -> None:
        if not self._primitives:
            raise refuse("SceneNode.material", f"{self} has no primitives. Its children may have them.")
        self.primitives = [replace(primitive, material=material) for primitive in self._primitives]

    @property
    def weights(self) -> Array:
        """A weight for each morph target of its primitives, where no animation sets them."""
        return read_only(self._hierarchy.weights.get(self._index, np.empty(0)))

    @weights.setter
    def weights(self, given: ArrayLike) -> None:
        weights = floats(given, "SceneNode.weights")
        if weights.shape != self.weights.shape:
            raise refuse("SceneNode.weights", f"needs the shape {self.weights.shape}, not {weights.shape}.")
        if len(weights):
            self._hierarchy.weights[self._index] = weights

    @property
    def skin(self) -> Skin | None:
        """What bends those of its primitives that have `joints`."""
        return self._hierarchy.skins.get(self._index)

    @skin.setter
    def skin(self, skin: Skin | None) -> None:
        if skin is None:
            self._hierarchy.skins.pop(self._index, None)
        else:
            if (joint := max(instance(skin, Skin, "SceneNode.skin").joints)) >= len(self._nodes):
                raise refuse("SceneNode.skin", f"a joint is node {joint}, but there are {len(self._nodes)} nodes.")
            _check_joints(self._primitives, skin)
            self._hierarchy.skins[self._index] = skin
        self._hierarchy.restructure()

    @property
    def instances(self) -> Array | None:
        """None, or (n, 4, 4) matrices: its primitives are drawn at `world @ matrix` for each, unless skinned."""
        return None if self._instances is None else read_only(self._instances)

    @instances.setter
    def instances(self, matrices: ArrayLike | None) -> None:
        self._instances = None if matrices is None else affine(matrices, "SceneNode.instances", many=True)
        self._hierarchy.restructure()

    @property
    def light(self) -> Light | None:
        """The light that it carries."""
        return self._light

    @light.setter
    def light(self, light: Light | None) -> None:
        self._light = None if light is None else instance(light, Light, "SceneNode.light")
        self._hierarchy.restructure()

    @property
    def camera(self) -> Lens | None:
        """The camera that it carries."""
        return self._camera

    @camera.setter
    def camera(self, lens: Lens | None) -> None:
        self._camera = None if lens is None else instance(lens, Lens, "SceneNode.camera")
        self._hierarchy.restructure()


def index_in(nodes: list[SceneNode], node: SceneNode, what: str) -> int:
    index = instance(node, SceneNode, what).index
    if index >= len(nodes) or nodes[index] is not node:
        raise refuse(what, f"{node} belongs to another scene.")
    return index


def _check_joints(primitives: tuple[Primitive, ...], skin: Skin | None) -> None:
    if skin and (joint := max(map(highest_joint, primitives), default=-1)) >= len(skin.joints):
        raise refuse("SceneNode.skin", f"a vertex follows joint {joint}, but the skin has {len(skin.joints)}.")
