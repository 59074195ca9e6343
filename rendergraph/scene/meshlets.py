"""Cuts a mesh into the small, compact pieces that mesh shaders draw and task shaders cull."""

from dataclasses import dataclass

import numpy as np

from rendergraph.core.checks import Array, instance, refuse, whole
from rendergraph.core.rounding import ceil_div
from rendergraph.graph.mesh import RESTART, Mesh

_STEPS = 1 << 10  # along a piece's longest side, when its triangles are sorted
_MOST_TRIANGLES = 1 << 27  # so that a piece, a step and a triangle's number fit one 64-bit key
_RAGGEDNESS = 2.8  # a patch of n triangles has about this times the root of n vertices more than its share


@dataclass(frozen=True, eq=False)
class Meshlets:
    """A mesh in pieces, as arrays that can be bound as they are. `len` gives their number.

    `ranges` has a uvec4 for each: its first entry in `vertices`, their count, and the same for `triangles`.
    `vertices` holds indices into the mesh's attributes. A triangle is a uint with its three corners in the low bytes,
    each counted from the meshlet's first vertex; `order` gives its number in the mesh.
    `spheres` are (centre, radius) and `cones` are (axis, cutoff). With counter-clockwise front faces, none of a meshlet
    faces `eye` if `dot(centre - eye, axis) > cutoff * distance(centre, eye) + radius`.
    """

    ranges: Array
    vertices: Array
    triangles: Array
    order: Array
    spheres: Array
    cones: Array

    def __len__(self) -> int:
        return len(self.ranges)


def meshlets(mesh: Mesh, *, max_vertices: int = 64, max_triangles: int = 124) -> Meshlets:
    """Split a list of triangles, by its `position`. The limits are those that the mesh shader declares, up to 256."""
    most_vertices = whole(max_vertices, "meshlets: max_vertices", 3, 256)
    most_triangles = whole(max_triangles, "meshlets: max_triangles", 1, 256)
    positions, corners = _triangles_of(instance(mesh, Mesh, "meshlets: mesh"))
    if not len(corners):
        none, no_rows = np.zeros(0, np.uint32), np.zeros((0, 4), np.float32)
        return Meshlets(no_rows.astype(np.uint32), none, none, none, no_rows, no_rows)
    centres = sum(positions[corners[:, corner]] / 3 for corner in range(3))
    order, sizes = np.arange(len(corners)), np.array([len(corners)])
    parts = np.array([ceil_div(len(corners), min(_triangles_that_fit(corners, most_vertices), most_triangles))])
    counts = np.zeros(1, np.intp)
    while True:
        order, sizes, parents = _divide(np.ascontiguousarray(np.transpose(centres)), order, sizes, parts)
        counts, unknown = counts[parents], (counts[parents] == 0) | (parts[parents] > 1)
        counts[unknown] = _vertex_counts(corners[order[np.repeat(unknown, sizes)]], sizes[unknown])
        parts = np.minimum(-(-counts // most_vertices), sizes)
        if parts.max() == 1:
            return _pack(positions, corners[order], order, sizes, counts)


def _triangles_of(mesh: Mesh) -> tuple[Array, Array]:
    named = {name.lower(): value for name, value in mesh.attributes.items()}
    positions, indices = named.get("position"), mesh.indices
    if not isinstance(positions, np.ndarray) or isinstance(indices, str):
        raise refuse("meshlets", "needs a mesh with position=, in which that and the indices are arrays.")
    if positions.ndim != 2 or not 2 <= positions.shape[1] <= 4:
        raise refuse("meshlets", f"position needs the shape (vertices, 3), not {positions.shape}.")
    indices = np.arange(len(positions)) if indices is None else indices
    if len(indices) % 3 or RESTART in indices:
        raise refuse("meshlets", f"needs a list of triangles, and these {len(indices):,} corners are not one.")
    if len(indices) > 3 * _MOST_TRIANGLES:
        raise refuse("meshlets", f"takes at most {_MOST_TRIANGLES:,} triangles. Split the mesh first.")
    spatial = np.zeros((len(positions), 3), np.float32)
    spatial[:, : positions.shape[1]] = positions[:, :3]
    if not (is_finite := np.asarray(np.isfinite(spatial).all(axis=1))[indices]).all():
        raise refuse("meshlets", f"the position of vertex {indices[is_finite.argmin()]} is not finite.")
    return spatial, indices.astype(np.int64).reshape(-1, 3)


def _triangles_that_fit(corners: Array, vertices: int) -> int:
    """An estimate, from how many vertices the triangles share. Pieces that turn out too large are cut again."""
    each = np.count_nonzero(np.bincount(corners.ravel())) / len(corners)
    border = _RAGGEDNESS * (3 - each) / 2.5
    root = (np.sqrt(border**2 + 4 * each * vertices) - border) / (2 * each)
    return max(int(root**2 + 1e-6), 1)


def _starts(sizes: Array) -> Array:
    return np.asarray(np.cumsum(sizes) - sizes)


def _divide(centres: Array, order: Array, sizes: Array, parts: Array) -> tuple[Array, Array, Array]:
    """Cut each run of `order` across its longest side, again and again, until it is in that many equal parts.

    Returns the new order, the sizes of the new runs, and the run that each was part of.
    """
    order, parents = order.copy(), np.arange(len(sizes))
    while (is_cut := parts > 1).any():
        moving = np.repeat(is_cut, sizes)
        order[moving] = _along_longest_sides(centres, order[moving], sizes[is_cut])
        first_parts = parts // 2
        first_sizes = sizes * first_parts // parts
        sizes = np.column_stack([first_sizes, sizes - first_sizes]).ravel()
        parts = np.column_stack([first_parts, parts - first_parts]).ravel()
        sizes, parts, parents = sizes[parts > 0], parts[parts > 0], np.repeat(parents, 2)[parts > 0]
    return order, sizes, parents


def _along_longest_sides(centres: Array, order: Array, sizes: Array) -> Array:
    """Sorts all the runs at once, as integers: that is many times faster than an argsort."""
    points, starts, runs = centres.take(order, axis=1), _starts(sizes), np.arange(len(sizes))
    lows = np.minimum.reduceat(points, starts, axis=1).astype(np.float64)
    sides = np.maximum.reduceat(points, starts, axis=1) - lows
    axes = sides.argmax(axis=0)
    along = points.ravel()[np.repeat(axes * len(order), sizes) + np.arange(len(order))]
    scales = (_STEPS - 1) / np.maximum(sides[axes, runs], 1e-300)
    steps = ((along - np.repeat(lows[axes, runs], sizes)) * np.repeat(scales, sizes)).astype(np.uint64)
    keys = (np.repeat(runs.astype(np.uint64) * _STEPS, sizes) + steps) * _MOST_TRIANGLES + order.astype(np.uint64)
    return np.asarray(np.sort(keys) & (_MOST_TRIANGLES - 1), np.intp)


def _vertex_keys(corners: Array, sizes: Array) -> Array:
    """For each corner, its piece and its vertex as one number."""
    return np.asarray(np.repeat(np.arange(len(sizes)) << 32, 3 * sizes) | corners.ravel())


def _is_new(keys: Array) -> Array:
    return np.concatenate([[True], keys[1:] != keys[:-1]])


def _vertex_counts(corners: Array, sizes: Array) -> Array:
    return np.add.reduceat(_is_new(np.sort(_vertex_keys(corners, sizes))), 3 * _starts(sizes), dtype=np.intp)


def _pack(positions: Array, corners: Array, order: Array, sizes: Array, counts: Array) -> Meshlets:
    keys = _vertex_keys(corners, sizes)
    ordered = np.sort(keys)
    distinct = ordered[_is_new(ordered)]
    local = (np.searchsorted(distinct, keys) - np.repeat(_starts(counts), 3 * sizes)).reshape(-1, 3)
    vertices = distinct & 0xFFFFFFFF
    return Meshlets(
        np.column_stack([_starts(counts), counts, _starts(sizes), sizes]).astype(np.uint32),
        vertices.astype(np.uint32),
        (local[:, 0] | local[:, 1] << 8 | local[:, 2] << 16).astype(np.uint32),
        order.astype(np.uint32),
        _spheres(positions[vertices].astype(np.float64), counts),
        _cones(positions.astype(np.float64), corners, sizes),
    )


def _spheres(points: Array, counts: Array) -> Array:
    starts = _starts(counts)
    centres = ((np.minimum.reduceat(points, starts) + np.maximum.reduceat(points, starts)) / 2).astype(np.float32)
    radii = np.maximum.reduceat(_lengths(points - np.repeat(centres, counts, axis=0)), starts)
    return np.column_stack([centres, np.nextafter(radii.astype(np.float32), np.float32(np.inf))])


def _cones(positions: Array, corners: Array, sizes: Array) -> Array:
    """The cutoff is the sine of the widest angle between the axis and a normal, or 1 from a right angle on."""
    starts, first = _starts(sizes), positions[corners[:, 0]]
    normals = _unit(np.cross(positions[corners[:, 1]] - first, positions[corners[:, 2]] - first))
    axes = _unit(np.add.reduceat(normals, starts))
    cosines = np.vecdot(normals, np.repeat(axes, sizes, axis=0))
    cosines[~normals.any(axis=1)] = 1  # a triangle with no area is never drawn
    least = np.minimum.reduceat(cosines, starts).clip(0, 1)
    return np.column_stack([axes, np.sqrt(1 - least**2)]).astype(np.float32)


def _lengths(vectors: Array) -> Array:
    return np.asarray(np.sqrt(np.vecdot(vectors, vectors)))


def _unit(vectors: Array) -> Array:
    return vectors / np.maximum(_lengths(vectors), 1e-300)[:, None]
