"""Faces with any number of corners as triangles."""

import numpy as np

from rendergraph.core.checks import Array

MAX_CORNERS = 20_000
"""Of one concave face. Cutting it up takes time by the square of that."""


def triangulate(points: Array, sizes: Array) -> tuple[Array, Array]:
    """`points` are the corners of one face after another. Returns rows of three of those, and each row's face.

    Triangles keep their face's order and winding. A face of fewer than three corners gives none.
    """
    starts = sizes.cumsum() - sizes
    triangles, faces = [np.empty((0, 3), np.intp)], [np.empty(0, np.intp)]
    for size in np.unique(sizes[sizes >= 3]).tolist():
        alike = np.flatnonzero(sizes == size)
        if size > 3:
            outlines = _in_their_planes(points[starts[alike, None] + np.arange(size)])
            concave = ~_is_convex(outlines)
            for face, outline in zip(alike[concave], outlines[concave], strict=True):
                triangles.append(starts[face] + _cut_ears(outline))
                faces.append(np.full(len(triangles[-1]), face))
            alike = alike[~concave]
        triangles.append((starts[alike, None, None] + fan(size)).reshape(-1, 3))
        faces.append(alike.repeat(size - 2))
    order = (owners := np.concatenate(faces)).argsort(kind="stable")
    return np.concatenate(triangles)[order], owners[order]


def fan(corners: int) -> Array:
    second = np.arange(1, corners - 1)
    return np.column_stack([np.zeros_like(second), second, second + 1])


def strip(corners: int) -> Array:
    """Every other triangle is turned round, so that all face the same way."""
    first = np.arange(corners - 2)
    return np.column_stack([first, first + 1 + first % 2, first + 2 - first % 2])


def _in_their_planes(faces: Array) -> Array:
    """Faces of shape (n, corners, 3) as counter-clockwise outlines, seen along the axis nearest to their normal."""
    faces = faces.astype(np.float64) - faces[:, :1]
    normal = np.cross(faces[:, 1:-1], faces[:, 2:]).sum(axis=1)
    axis = np.abs(normal).argmax(axis=1)[:, None]
    others = np.where(np.take_along_axis(normal, axis, 1) < 0, axis + np.array([2, 1]), axis + np.array([1, 2])) % 3
    return np.take_along_axis(faces, others[:, None], 2)


def _is_convex(outlines: Array) -> Array:
    edges = np.roll(outlines, -1, axis=1) - outlines
    # A doubled corner would hide the turn that is made there.
    return np.asarray(((_cross(edges, np.roll(edges, -1, axis=1)) >= 0) & edges.any(axis=2)).all(axis=1))


def _cut_ears(outline: Array) -> Array:
    from mapbox_earcut import triangulate_float64

    if len(outline) > MAX_CORNERS:
        raise ValueError(f"a concave face has {len(outline):,} corners, and the limit is {MAX_CORNERS:,}")
    triangles = triangulate_float64(outline, np.array([len(outline)], np.uint32)).astype(np.intp).reshape(-1, 3)
    first, second, third = outline[triangles.T]
    return triangles if _cross(second - first, third - first).sum() >= 0 else triangles[:, ::-1]


def _cross(one: Array, other: Array) -> Array:
    return np.asarray(one[..., 0] * other[..., 1] - one[..., 1] * other[..., 0])
