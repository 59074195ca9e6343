"""Normals and tangents for triangles that have none."""

import numpy as np

from rendergraph.core.checks import Array
from rendergraph.graph.mesh import Mesh
from rendergraph.scene.materials import TEXCOORDS
from rendergraph.scene.primitives import Primitive, arrays, elements
from rendergraph.scene.transforms import unit


def ready_for_normal_maps(primitive: Primitive) -> Primitive:
    """With tangents, if its material needs them."""
    bumps = primitive.material.normal_map or primitive.material.clearcoat_normal_map
    return with_tangents(primitive, TEXCOORDS[bumps.texcoord]) if bumps else primitive


def with_normals(primitive: Primitive) -> Primitive:
    """If it has no normals, each triangle gets vertices of its own and is flat, in every morph target too."""
    attributes = arrays(primitive.mesh)
    if primitive.topology != "triangles" or "normal" in attributes:
        return primitive
    triangles, position = elements(primitive), attributes["position"]
    normal = face_normals(position, triangles).repeat(3, axis=0)
    targets = {}
    if len(moves := primitive.targets.get("position", ())):
        targets["normal"] = np.array([face_normals(position + move, triangles).repeat(3, 0) - normal for move in moves])
    return _split(primitive, triangles.ravel(), np.arange(triangles.size), {"normal": normal}, targets)


def with_tangents(primitive: Primitive, texcoord: str = "texcoord") -> Primitive:
    """With normals, and with the tangents of the MikkTSpace method if it has none.

    A vertex is split in two where the picture is mirrored between its triangles.
    """
    primitive = with_normals(primitive)
    attributes = arrays(primitive.mesh)
    if primitive.topology != "triangles" or "tangent" in attributes:
        return primitive
    triangles, normal = elements(primitive), unit(attributes["normal"])
    corners, count = triangles.ravel(), len(normal)
    sums = np.zeros((count, 2, 3))
    mirrored = np.zeros(len(corners), bool)
    if texcoord in attributes and attributes[texcoord].any():
        sums, mirrored = _tangent_sums(attributes["position"], normal, attributes[texcoord], triangles)
    used = np.zeros((count, 2), bool)
    used[corners, mirrored.astype(int)] = True
    used[:, 0] |= ~used[:, 1]
    vertices, side = used.nonzero()
    # Without usable texture coordinates, any direction along the surface will do.
    along = unit(np.cross(normal, np.eye(3)[np.abs(normal).argmin(axis=1)]))
    tangent = np.column_stack([unit(sums[vertices, side], along[vertices]), 1 - 2 * side])
    return _split(primitive, vertices, (used.cumsum() - 1)[2 * corners + mirrored], {"tangent": tangent}, {})


def face_normals(position: Array, triangles: Array) -> Array:
    first, second, third = position[triangles.T].astype(np.float64)
    return unit(np.cross(second - first, third - first))


def smooth_normals(position: Array, triangles: Array, shared: Array) -> Array:
    """A normal for each number in `shared`, which has one for each corner: its faces' own, weighted by their angles."""
    points, faces = position[triangles], face_normals(position, triangles)
    one, other = (unit(np.roll(points, step, axis=1) - points, 0) for step in (1, 2))
    angles = np.arccos(np.vecdot(one, other).clip(-1, 1)) * np.cross(one, other).any(axis=-1)
    sums = np.column_stack([np.bincount(shared.ravel(), (angles * axis[:, None]).ravel()) for axis in faces.T])
    any_face = np.empty_like(sums)  # for where the two sides of a sheet cancel out
    any_face[shared] = faces[:, None]
    return unit(sums.round(12), any_face)


def _tangent_sums(position: Array, normal: Array, texcoord: Array, triangles: Array) -> tuple[Array, Array]:
    """For each vertex, the sums over its plain and its mirrored triangles; and for each corner, which it takes."""
    points, uv = position[triangles].astype(np.float64), texcoord[triangles].astype(np.float64)
    edges, steps = points[:, 1:] - points[:, :1], uv[:, 1:] - uv[:, :1]
    area = steps[:, 0, 0] * steps[:, 1, 1] - steps[:, 1, 0] * steps[:, 0, 1]  # v runs down, so upright is negative
    right = (edges[:, 0] * steps[:, 1, 1:] - edges[:, 1] * steps[:, 0, 1:]) * np.sign(area)[:, None]

    # Equal vertices count as one, so that the result does not depend on how the mesh was indexed.
    rows = np.hstack([position, normal, texcoord], dtype=np.float32) + np.float32(0)  # the sum turns -0 into 0
    welded = np.unique(np.ascontiguousarray(rows).view("V32").ravel(), return_inverse=True)[1]
    sums = np.zeros((len(position), 2, 3))
    for corner, vertices in enumerate(triangles.T):
        here, up = points[:, corner], normal[vertices]
        one, other = (_flattened(points[:, corner - step] - here, up) for step in (1, 2))
        weighted = _flattened(right, up) * np.arccos(np.vecdot(one, other).clip(-1, 1))[:, None]
        for axis, values in enumerate(weighted.T):
            sums[..., axis] += np.bincount(2 * welded[vertices] + (area > 0), values, 2 * len(sums)).reshape(-1, 2)
    sums = sums[welded]
    # A triangle that covers none of the picture goes along with its neighbours.
    only_mirrored = np.asarray(sums[:, 1].any(axis=1) & ~sums[:, 0].any(axis=1))
    return sums, np.where(area[:, None] == 0, only_mirrored[triangles], area[:, None] > 0).ravel()


def _flattened(vectors: Array, normal: Array) -> Array:
    return unit(vectors - normal * np.vecdot(normal, vectors)[:, None], 0)


def _split(
    primitive: Primitive, vertices: Array, indices: Array, attributes: dict[str, Array], targets: dict[str, Array]
) -> Primitive:
    """A copy whose vertices are these of the original, with some attributes and targets added."""
    mesh = Mesh(indices, **{name: values[vertices] for name, values in arrays(primitive.mesh).items()} | attributes)
    kept = {name: differences[:, vertices] for name, differences in primitive.targets.items()}
    return Primitive(mesh, primitive.material, targets=kept | targets)
