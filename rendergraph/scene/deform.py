"""Morphing and skinning in numpy, for one pose."""

import numpy as np

from rendergraph.core.checks import Array
from rendergraph.graph.mesh import Mesh
from rendergraph.scene.hierarchy import Pose
from rendergraph.scene.nodes import SceneNode
from rendergraph.scene.primitives import INFLUENCES, Primitive, arrays, target_count
from rendergraph.scene.transforms import transformed, unit


def is_skinned(primitive: Primitive, node: SceneNode) -> bool:
    return node.skin is not None and "joints" in primitive.mesh.attributes


def placements(primitive: Primitive, node: SceneNode, pose: Pose) -> Array:
    """The matrices at which the `deformed` primitive is drawn."""
    if is_skinned(primitive, node):
        # The first joint carries the mesh, so that in the bind pose the vertices stay as they are.
        root = pose.joints[pose.first_joint[node.index]]
        return np.array([root if np.linalg.cond(root[:3, :3]) < 1e3 else np.eye(4)])
    world: Array = pose.world[node.index]
    return world[None] if node.instances is None else world @ node.instances


def deformed(primitive: Primitive, node: SceneNode, pose: Pose) -> Primitive:
    """The primitive with its morph targets and its skin applied, or itself if they change nothing."""
    weights = pose.weights[pose.first_weight[node.index] :][: target_count(primitive)]
    if not weights.any() and not is_skinned(primitive, node):
        return primitive
    attributes = {name: values.copy() for name, values in arrays(primitive.mesh).items()}
    for name, differences in primitive.targets.items():
        attributes[name][:, : differences.shape[2]] += np.tensordot(weights, differences, 1)
    if is_skinned(primitive, node):
        to_mesh = np.linalg.inv(placements(primitive, node, pose)[0])
        joints = pose.joints[pose.first_joint[node.index] :][: len(node.skin.joints if node.skin else ())]
        _skin(attributes, to_mesh @ joints)
    for name in attributes.keys() & {"normal", "tangent"}:
        attributes[name][:, :3] = unit(attributes[name][:, :3])
    return Primitive(Mesh(primitive.mesh.indices, **attributes), primitive.material, topology=primitive.topology)


def _skin(attributes: dict[str, Array], joints: Array) -> None:
    matrices = np.zeros((len(attributes["position"]), 3, 4))
    for indices, weights in (pair for pair in INFLUENCES if pair[0] in attributes):
        for index, weight in zip(attributes[indices].T, attributes[weights].T, strict=True):
            matrices += joints[index, :3] * weight[:, None, None]
    attributes["position"] = transformed(matrices, attributes["position"])
    linear = matrices[:, :, :3]
    if "normal" in attributes:
        # Cofactors turn a normal as the inverse transpose does, and exist where a joint's scale is 0.
        cofactors = np.cross(linear[:, [1, 2, 0]], linear[:, [2, 0, 1]])
        side = np.copysign(1, np.vecdot(linear[:, 0], cofactors[:, 0]))[:, None]
        attributes["normal"] = side * np.einsum("vij,vj->vi", cofactors, attributes["normal"])
    if "tangent" in attributes:
        attributes["tangent"][:, :3] = np.einsum("vij,vj->vi", linear, attributes["tangent"][:, :3])
