"""What a pose gives the GPU, and the boxes that shadows and sorting need. All of it is measured from the camera."""

from functools import cached_property

import numpy as np

from rendergraph.core.checks import Array
from rendergraph.scene.drawing.contents import Contents, Run, runs_of
from rendergraph.scene.drawing.parts import at_least_one
from rendergraph.scene.hierarchy import Pose
from rendergraph.scene.primitives import CORNERS
from rendergraph.scene.transforms import transformed


class Placer:
    def __init__(self, contents: Contents, rest: Pose) -> None:
        self._contents, self._rest = contents, rest
        self._skinned = np.array([node.index for node in contents.skinned], np.intp)
        self._posed: tuple[Pose, Array] | None = None
        starts = np.unique(rest.first_joint[rest.first_joint >= 0])
        self._root_of_joint = starts.repeat(np.diff(starts, append=len(rest.joints)))

    def values(self, pose: Pose, eye: Array) -> dict[str, Array]:
        """A skinned mesh is placed at its first joint, and mirrored if that is. Its joints do the rest."""
        count = len(pose.world)
        worlds = np.empty((count + len(self._skinned), 3, 4), np.float32)
        worlds[:count] = pose.world[:, :3]
        worlds[:count, :, 3] = pose.world[:, :3, 3] - eye
        joints = pose.joints[:, :3].copy()
        if len(self._skinned):
            signs = np.where(np.linalg.det(pose.joints[:, :3, :3]) < 0, -1, 1)
            joints[:, :, 3] -= pose.joints[self._root_of_joint, :3, 3]
            joints[:, 0] *= signs[self._root_of_joint, None]
            roots = pose.first_joint[self._skinned]
            worlds[count:] = np.eye(3, 4)
            worlds[count:, 0, 0], worlds[count:, :, 3] = signs[roots], pose.joints[roots, :3, 3] - eye
        if not pose.visible.all():
            worlds[~np.append(pose.visible, pose.visible[self._skinned])] = 0
        values = {"worlds": worlds, "joints": joints.astype(np.float32), "weights": pose.weights.astype(np.float32)}
        return {name: at_least_one(rows) for name, rows in values.items()}

    def corners(self, pose: Pose, eye: Array, axes: Array) -> Array:
        """The lowest and highest coordinates, along the rows of `axes`, that anything visible can have."""
        if not self._posed or self._posed[0] is not pose:
            self._posed = pose, self._posed_boxes(pose)
        if not (boxes := self._posed[1]).size:
            return np.zeros((2, 3))
        along = axes @ boxes
        reaches = np.abs(along[:3]).sum(axis=0)
        corners: Array = np.array([(along[3] - reaches).min(axis=1), (along[3] + reaches).max(axis=1)]) - axes @ eye
        return corners

    def _posed_boxes(self, pose: Pose) -> Array:
        """Three half edges and the centre of each visible box, as (4, 3, boxes): numpy is fast along the last axis."""
        nodes, rows, centres, reaches, morph_reaches = self._boxes
        if not len(nodes):
            return np.empty((4, 3, 0))
        matrices = np.concatenate([pose.world, pose.joints]) if len(pose.joints) else pose.world
        boxes = np.ascontiguousarray(matrices.take(rows, axis=0)[:, :3].T)
        for axis, reach in enumerate(reaches + morph_reaches * np.abs(pose.weights).max(initial=0)):
            boxes[3] += boxes[axis] * centres[axis]
            boxes[axis] *= reach
        return boxes if pose.visible.all() else boxes[..., pose.visible[nodes]]

    @cached_property
    def _boxes(self) -> tuple[Array, ...]:
        """A skinned vertex lies among the places to which each joint would take it, so a skin has a box for each."""
        boxes = []
        for node, shape, skinned in self._contents.shapes:
            box = shape.centre, shape.reach, shape.morph_reach
            if skinned and node.skin:
                first = len(self._rest.world) + self._rest.first_joint[node.index]
                boxes += [(node.index, first + joint, *box) for joint in range(len(node.skin.joints))]
            elif node.instances is None:
                boxes.append((node.index, node.index, *box))
            elif len(node.instances):
                middles, linear = transformed(node.instances, shape.centre), np.abs(node.instances[:, :3, :3])
                low, high = (middles - linear @ shape.reach).min(axis=0), (middles + linear @ shape.reach).max(axis=0)
                morph_reach = (linear @ shape.morph_reach).max(axis=0)
                boxes.append((node.index, node.index, (low + high) / 2, (high - low) / 2, morph_reach))
        return tuple(np.array(column).T.copy() for column in zip(*boxes, strict=True)) or (np.empty(0),) * 5

    def sorted_blends(self, pose: Pose, forward: Array) -> tuple[Array, list[Run]]:
        """The blended batches from the farthest centre to the nearest, and the draws that this order needs.

        Lines and points come after triangles, so that the draws stay the same in any order.
        """
        first, (rows, centres, layers, mixed) = self._contents.first_sorted, self._blends
        depths = transformed(np.concatenate([pose.world, pose.joints])[rows], centres) @ forward
        order = first + np.lexsort((-depths, layers))
        kinds = self._contents.kinds
        return order.astype(np.uint32), runs_of([kinds[batch] for batch in order], first) if mixed else self._blend_runs

    @cached_property
    def _blend_runs(self) -> list[Run]:
        first = self._contents.first_sorted
        return runs_of(sorted(self._contents.kinds[first:], key=lambda kind: -CORNERS[kind.topology]), first)

    @cached_property
    def _blends(self) -> tuple[Array, Array, Array, bool]:
        contents, count = self._contents, len(self._rest.world)
        kinds = contents.kinds[contents.first_sorted :]
        objects = contents.buffers["objects"][-len(kinds) :]
        rows = np.where(objects["world"] < count, objects["world"], count + self._rest.first_joint[objects["node"]])
        centres = transformed(contents.buffers["instances"][objects["instance"]], objects["centre"])
        layers = np.array([-CORNERS[kind.topology] for kind in kinds])
        return rows, centres, layers, len({kind.page for kind in kinds}) > 1
