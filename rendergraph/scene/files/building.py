"""The steps from a file's numbers to a scene's records that all formats share."""

from typing import Any

import numpy as np

from rendergraph.core.checks import Array
from rendergraph.graph.mesh import Mesh
from rendergraph.scene.materials import NUMBERS, Material

BARE = Material(double_sided=True)
"""For OBJ, PLY and STL, which do not say which side is the back."""


def clamped_material(**fields: Any) -> Material:
    """Exporters overshoot the ranges, by rounding or on purpose."""
    for name in fields.keys() & NUMBERS.keys():
        count, least, most = NUMBERS[name]
        values = [min(max(value, least), most) for value in (fields[name] if count else [fields[name]])]
        fields[name] = values if count else values[0]
    return Material(**fields)


def checked_mesh(indices: Array, attributes: dict[str, Array]) -> Mesh:
    count = len(attributes["position"])
    check_indices(indices, count)
    check_positions(attributes["position"])
    # Exporters write NaN for the normals and texture coordinates of faces that have no area.
    return Mesh(indices, **{name: _without_nan(values) for name, values in attributes.items()})


def far_origin(position: Array) -> Array:
    """A round point to measure a file's vertices from, if float32 would blur them where they are. Or else zeros."""
    sample = position[:: len(position) // 10_000 + 1]
    if not len(sample := sample[(np.abs(sample) < 1e38).all(axis=1)].astype(np.float64)):
        return np.zeros(3)
    low, high = np.quantile(sample, (0.01, 0.99), axis=0, method="nearest")  # Scans have strays, often at (0, 0, 0).
    centre, size = (low + high) / 2, max((high - low).max() or 1, 1e-30)
    if np.abs(sample.astype(np.float32) - sample).max() <= min(1e-3, 1e-4 * size):
        return np.zeros(3)
    step = 10 ** np.floor(np.log10(size))
    origin = np.where(np.abs(centre) > 10 * size, np.round(centre / step) * step, 0)
    return origin.astype(np.float32).astype(np.float64)  # so that the transform of a ModelPart holds it too


def check_indices(indices: Array, count: int) -> None:
    if indices.size and not 0 <= indices.min() <= indices.max() < count:
        wrong = indices.max() if indices.max() >= count else indices.min()
        raise ValueError(f"it is damaged: a face uses vertex {wrong}, but there are {count}")


def check_positions(position: Array) -> None:
    if not (np.abs(position) < 1e38).all():
        raise ValueError("a vertex is not three finite numbers")


def _without_nan(values: Array) -> Array:
    if values.dtype.kind != "f" or (fine := np.abs(values) < 1e38).all():
        return values
    return np.where(fine, values, 0)


def distinct_rows(rows: Array) -> tuple[Array, Array]:
    """Where each distinct row first occurs, in rising order, and for every row which of those it equals."""
    rows = np.ascontiguousarray(rows)
    keys = rows.view(f"V{rows.itemsize * rows.shape[1]}").ravel()
    if rows.dtype.kind == "i" and (sizes := rows.max(axis=0, initial=0) + 2).prod(dtype=float) < 2**62:
        keys = np.ravel_multi_index(tuple(rows.T + 1), tuple(sizes))  # integers sort several times faster
    _, first, inverse = np.unique(keys, return_index=True, return_inverse=True)
    order = first.argsort()
    return first[order], order.argsort()[inverse]
