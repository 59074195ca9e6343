"""A scene's nodes as columns of numbers, and the pose that follows from them."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from rendergraph.core.checks import Array, refuse
from rendergraph.scene.animation import Player
from rendergraph.scene.primitives import Skin
from rendergraph.scene.transforms import PARTS, compose, decompose, shears_of

_PIECE = 512  # matrices at a time: larger temporary arrays would come from the system as fresh pages, every frame


@dataclass(frozen=True, eq=False)
class Pose:
    """Where everything in a scene is at one time. It is a copy, which later edits leave alone."""

    world: Array
    """For each node, the 4x4 matrix from its space to the scene's, as float64."""
    visible: Array
    """For each node, whether it and all its ancestors are visible."""
    joints: Array
    """The 4x4 matrices from a skinned mesh's space to the scene's, for one skin after another."""
    first_joint: Array
    """For each node, where its skin starts in `joints`, or -1."""
    weights: Array
    """The morph weights of one node after another."""
    first_weight: Array
    """For each node, where its own start in `weights`, or -1."""


class Hierarchy:
    """The storage behind a `Scene` and its nodes. The columns have spare rows, to grow into."""

    def __init__(self) -> None:
        self.count = self.revision = 0
        self.parents: Array = np.empty(0, np.intp)  # -1 for a root
        self.local: Array = np.empty((0, 4, 4))
        # An animation replaces one part of a transform and keeps the others. A file's own parts are kept, since a
        # matrix with a scale of 0 has lost its rotation. They are NaN where only the matrix is known.
        self.parts: Array = np.empty((0, 10))
        self.shears: Array = np.empty((0, 3, 3))  # what the parts leave out of the matrix
        self.visible: Array = np.empty(0, bool)
        self.skins: dict[int, Skin] = {}
        self.weights: dict[int, Array] = {}

    def append(self, parent: int, matrix: Array) -> int:
        if self.count == len(self.parents):
            for name in ("parents", "local", "parts", "shears", "visible"):
                column = getattr(self, name)
                setattr(self, name, np.resize(column, (2 * self.count + 16, *column.shape[1:])))
        index, self.count = self.count, self.count + 1
        self.parents[index], self.visible[index] = parent, True
        self.place(index, matrix)
        self.restructure()
        return index

    def place(self, nodes: int | Array, matrices: Array) -> None:
        self.local[nodes], self.parts[nodes, 0] = matrices, np.nan

    def restructure(self) -> None:
        self.revision += 1
        self.__dict__.pop("_order", None)

    @cached_property
    def _order(self) -> "_Order":
        return _Order(self)

    def pose(self, player: Player, time: float, loop: bool) -> Pose:
        order, reshaped = self._order, player.reshaped
        world, visible = self.local[: self.count].copy(), self.visible[: self.count].copy()
        weights = np.concatenate([np.empty(0), *self.weights.values()])
        if len(unknown := reshaped[np.isnan(self.parts[reshaped, 0])]):
            self.parts[unknown] = decompose(self.local[unknown])
            self.shears[unknown] = shears_of(self.local[unknown], self.parts[unknown])
        parts = self.parts[reshaped]
        for name, nodes, values in player.values(time, loop):
            if name == "weights":
                weights[order.first_weight[nodes, None] + np.arange(values.shape[1])] = values
            elif name == "translation":
                world[nodes, :3, 3] = values
            else:
                parts[reshaped.searchsorted(nodes), PARTS[name]] = values
        if len(reshaped):
            world[reshaped, :3, :3] = compose(parts, self.shears[reshaped])[:, :3, :3]
        for nodes, parents in order.generations:
            world[nodes] = world.take(parents, axis=0) @ world.take(nodes, axis=0)
            visible[nodes] &= visible[parents]
        joints = world[order.joints] @ order.inverse_binds
        return Pose(world, visible, joints, order.first_joint.copy(), weights, order.first_weight.copy())

    def check(self, player: Player) -> None:
        """That the tracks fit the nodes."""
        for curves in player.curves:
            if (node := curves.nodes.max()) >= self.count:
                raise refuse("Scene.pose", f"a track animates node {node}, but there are {self.count} nodes.")
            for node in curves.nodes.tolist() if curves.property == "weights" else ():
                if (count := len(self.weights.get(node, ()))) != curves.values.shape[-1]:
                    given = curves.values.shape[-1]
                    raise refuse("Scene.pose", f"a track has {given} weights, but node {node} has {count} targets.")


class _Order:
    """What a pose needs that only changes with the scene's structure."""

    def __init__(self, hierarchy: Hierarchy) -> None:
        parents = hierarchy.parents[: hierarchy.count]
        depth = depths(parents)
        levels = np.split(depth.argsort(kind="stable"), np.bincount(depth).cumsum()[:-1])
        pieces = (level[start : start + _PIECE] for level in levels[1:] for start in range(0, len(level), _PIECE))
        self.generations = [(nodes, parents[nodes]) for nodes in pieces]

        skins = list(dict.fromkeys(hierarchy.skins.values()))
        starts = dict(zip(skins, _starts([skin.joints for skin in skins]), strict=True))
        self.joints = np.array([joint for skin in skins for joint in skin.joints], np.intp)
        self.inverse_binds = np.concatenate([np.empty((0, 4, 4)), *(skin.inverse_binds for skin in skins)])
        self.first_joint, self.first_weight = np.full((2, hierarchy.count), -1)
        self.first_joint[list(hierarchy.skins)] = [starts[skin] for skin in hierarchy.skins.values()]
        self.first_weight[list(hierarchy.weights)] = _starts(list(hierarchy.weights.values()))


def _starts(rows: Sequence[Array | tuple[int, ...]]) -> Array:
    return np.cumsum([0, *map(len, rows)])[:-1]


def depths(parents: Array) -> Array:
    """How many ancestors each node has. Every round doubles the reach, so a long chain takes few."""
    depth, ancestors = (parents >= 0).astype(np.intp), parents.copy()
    for _ in range(len(parents).bit_length() + 1):
        if not len(climbing := np.flatnonzero(ancestors >= 0)):
            return depth
        depth[climbing] += depth[ancestors[climbing]]
        ancestors[climbing] = ancestors[ancestors[climbing]]
    raise ValueError(f"node {ancestors.max()} is its own ancestor")
