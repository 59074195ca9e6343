"""A scene: plain data that a file or a program fills in."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import product
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from rendergraph.core.checks import Array, finite, flag, instance, is_whole, items, refuse
from rendergraph.core.errors import suggestion
from rendergraph.core.names import unknown_setting
from rendergraph.graph.mesh import Mesh
from rendergraph.scene.animation import Animation, Player
from rendergraph.scene.deform import deformed, placements
from rendergraph.scene.hierarchy import Hierarchy, Pose
from rendergraph.scene.materials import PLAIN, Material
from rendergraph.scene.nodes import SceneNode, index_in
from rendergraph.scene.optics import Lens, Light
from rendergraph.scene.primitives import Primitive, PrimitiveKind
from rendergraph.scene.transforms import affine, transformed

Played = Animation | str | int
_IDENTITY = np.eye(4)


class Scene:
    """Nodes with meshes, lights and cameras, and a list of `animations`. It touches no GPU, and can be pickled.

    As in glTF, space is right-handed with y up, and a triangle's front is counter-clockwise in its mesh's space.
    """

    def __init__(self) -> None:
        self.animations: list[Animation] = []
        self._hierarchy = Hierarchy()
        self._nodes: list[SceneNode] = []
        self._listed: tuple[SceneNode, ...] = ()
        self._elsewhere: frozenset[int] = frozenset()  # the nodes of a glTF file's other scenes
        self._player: tuple[object, Player] | None = None

    @classmethod
    def _of_tree(cls, names: list[str], parents: Array, matrices: Array, parts: Array) -> "Scene":
        """Empty nodes from a reader's checked columns, in which a parent may come after its child."""
        scene = cls()
        rows = scene._hierarchy
        rows.count, rows.visible = len(names), np.ones(len(names), bool)
        rows.parents, rows.local, rows.parts = parents, np.ascontiguousarray(matrices), parts
        rows.shears = np.tile(np.eye(3), (len(names), 1, 1))
        for name in names:
            scene._nodes.append(SceneNode(rows, scene._nodes, name))
        return scene

    def __setattr__(self, name: str, value: Any) -> None:
        if name == "animations":
            instance(value, list, "Scene.animations")
        elif type(self) is Scene and not name.startswith("_"):
            raise unknown_setting("a Scene", name, "Edit it with add(), or through a node. The view has the camera.")
        super().__setattr__(name, value)

    def __repr__(self) -> str:
        return f"<Scene of {len(self._nodes)} nodes and {len(self.animations)} animations>"

    @property
    def nodes(self) -> tuple[SceneNode, ...]:
        """Every node, by index."""
        if len(self._listed) != len(self._nodes):
            self._listed = tuple(self._nodes)
        return self._listed

    @property
    def meshes(self) -> list[Mesh]:
        """The nodes' meshes, each once."""
        return list(dict.fromkeys(each.mesh for node in self._nodes for each in node.primitives))

    @property
    def materials(self) -> list[Material]:
        """The nodes' materials, each once."""
        return list({id(each.material): each.material for node in self._nodes for each in node.primitives}.values())

    @property
    def lights(self) -> list[SceneNode]:
        """The nodes that have a `light`."""
        return [node for node in self._nodes if node.light]

    @property
    def cameras(self) -> list[SceneNode]:
        """The nodes that have a `camera`."""
        return [node for node in self._nodes if node.camera]

    @property
    def revision(self) -> int:
        """A number that grows with every edit of the nodes, except of `transform`, `weights`, `visible` and `name`."""
        return self._hierarchy.revision

    def find(self, name: str) -> SceneNode:
        """The first node of that name."""
        instance(name, str, "Scene.find")
        if found := next((node for node in self._nodes if node.name == name), None):
            return found
        known = {node.name for node in self._nodes} - {""}
        raise refuse("Scene.find", f"there is no node {name!r}. {suggestion(name, known)}")

    def add(
        self,
        mesh: Mesh | Primitive | Iterable[Primitive] | None = None,
        material: Material | None = None,
        transform: ArrayLike | None = None,
        *,
        name: str = "",
        parent: SceneNode | None = None,
        topology: PrimitiveKind = "triangles",
        instances: ArrayLike | None = None,
        light: Light | None = None,
        camera: Lens | None = None,
    ) -> SceneNode:
        """Add a node and return it. `mesh` is a `Mesh` of `topology`, or primitives, such as another node's."""
        node = SceneNode(self._hierarchy, self._nodes, instance(name, str, "Scene.add: name"))
        above = -1 if parent is None else index_in(self._nodes, parent, "Scene.add: parent")
        matrix = _IDENTITY if transform is None else affine(transform, "Scene.add: transform")
        node.instances, node.light, node.camera = instances, light, camera
        if isinstance(mesh, Mesh):
            node.primitives = [Primitive(mesh, PLAIN if material is None else material, topology=topology)]
        elif mesh is not None:
            primitives = items(mesh)
            if not all(isinstance(each, Primitive) for each in primitives):
                raise refuse("Scene.add", f"needs a Mesh or primitives, not this {type(mesh).__name__}.")
            if material is not None:
                primitives = tuple(replace(each, material=material) for each in primitives)
            node.primitives = primitives
        elif material is not None:
            raise refuse("Scene.add", "a material needs a mesh.")
        self._hierarchy.append(above, matrix)
        self._nodes.append(node)
        return node

    def set_transforms(self, nodes: Sequence[SceneNode] | ArrayLike, transforms: ArrayLike) -> None:
        """Assign the `transform` of many nodes at once. `nodes` are nodes or indices, and `transforms` (n, 4, 4)."""
        what = "Scene.set_transforms"
        if isinstance(nodes, np.ndarray) and nodes.dtype.kind in "iu":
            indices = nodes
        else:
            listed = [x if type(x) is int or is_whole(x) else index_in(self._nodes, x, what) for x in items(nodes)]
            indices = np.array(listed) if listed else np.empty(0, np.intp)
        matrices = affine(transforms, what, many=True)
        if indices.shape != matrices.shape[:1]:
            raise refuse(what, f"got {len(matrices)} matrices for nodes of shape {indices.shape}.")
        if len(indices) and not 0 <= indices.min() <= indices.max() < len(self._nodes):
            raise refuse(what, f"an index is out of range for {len(self._nodes)} nodes.")
        self._hierarchy.place(indices, matrices)

    def pose(
        self, time: float | None = None, animation: Played | Iterable[Played] | None = None, *, loop: bool = True
    ) -> Pose:
        """The world matrices, joint matrices and morph weights at `time`, in seconds. With no time, nothing plays.

        `animation` is one or a list, by name, index or itself; a later one wins. By default, each of `animations`
        plays unless an earlier one that plays sets the same property of a node. Each loops over its own duration.
        """
        if time is None and animation is not None:
            raise refuse("Scene.pose", "an animation needs a time.")
        automatic = time is not None and animation is None
        chosen = items(self.animations if automatic else () if animation is None else animation)
        animations = [self._animation(each) for each in chosen]
        now = 0.0 if time is None else finite(time, "Scene.pose: time")
        if not animations:
            return self._hierarchy.pose(Player(()), 0, False)
        key = (animations, automatic, self.revision)
        if self._player is None or self._player[0] != key:
            self._hierarchy.check(player := Player(_compatible(animations) if automatic else animations))
            self._player = key, player
        return self._hierarchy.pose(self._player[1], now, flag(loop, "Scene.pose: loop"))

    def _animation(self, which: object) -> Animation:
        if isinstance(which, Animation):
            return which
        named = {each.name: each for each in reversed(self.animations) if isinstance(each, Animation)}
        if isinstance(which, str) and which in named:
            return named[which]
        if is_whole(which, 0, len(self.animations) - 1):
            return instance(self.animations[which], Animation, "Scene.animations")  # type: ignore[call-overload]
        known = suggestion(which, named.keys() - {""})
        raise refuse("Scene.pose", f"{which!r} is none of the {len(self.animations)} animations. {known}")

    def bounds(self, pose: Pose | None = None) -> Array:
        """The lowest and highest corners of a box round all that is visible, as shape (2, 3); zeros for nothing."""
        pose = self.pose() if pose is None else instance(pose, Pose, "Scene.bounds")
        if len(pose.world) != len(self._nodes):
            raise refuse("Scene.bounds", "the pose is of another scene, or older than some of its nodes.")
        boxes: dict[Mesh, Array] = {}
        corners = []
        for node in (node for node in self._nodes if pose.visible[node.index]):
            for primitive in node.primitives:
                mesh = deformed(primitive, node, pose).mesh
                if mesh not in boxes:
                    boxes[mesh] = _box(np.asarray(mesh.attributes["position"]))
                corners.append(transformed(placements(primitive, node, pose)[:, None], boxes[mesh]).reshape(-1, 3))
        box = _box(np.concatenate([np.empty((0, 3)), *corners]))
        return box[[0, -1]] if len(box) else np.zeros((2, 3))


def is_lit_by(lights: list[SceneNode], scene: Scene, pose: Pose) -> bool:
    """One that is switched off counts, but not a hidden one that belongs to another scene of its file."""
    return any(node.index not in scene._elsewhere or pose.visible[node.index] for node in lights)


def _box(points: Array) -> Array:
    """The eight corners round the finite points, from the lowest to the highest."""
    points = points[np.isfinite(points).all(axis=1)]
    return np.array(list(product(*zip(points.min(0), points.max(0), strict=True)))) if len(points) else points


def _compatible(animations: list[Animation]) -> list[Animation]:
    """A file's animations are either parts of one motion, or alternatives such as walking and running."""
    taken: set[tuple[int, str]] = set()
    chosen = []
    for animation in animations:
        if taken.isdisjoint(targets := {(track.node, track.property) for track in animation.tracks}):
            taken |= targets
            chosen.append(animation)
    return chosen
