"""Affine 4x4 matrices that multiply column vectors, and their parts. Every function takes many at once.

A row of "parts" is ten numbers: the translation, the rotation as a quaternion (x, y, z, w), and the scale.
"""

import math

import numpy as np
from numpy.typing import ArrayLike

from rendergraph.core.checks import Array, describe, refuse

PARTS: dict[str, slice] = {"translation": slice(0, 3), "rotation": slice(3, 7), "scale": slice(7, 10)}
NO_CHANGE: tuple[float, ...] = (0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 1.0, 1.0, 1.0, 1.0)
_LAST_ROW = [0.0, 0.0, 0.0, 1.0]


def floats(value: ArrayLike, what: str) -> Array:
    """A read-only copy of finite numbers."""
    try:
        array = np.array(value, np.float64)
    except (TypeError, ValueError, OverflowError):
        raise refuse(what, f"needs numbers, not this {type(value).__name__}.") from None
    if not (np.abs(array) < 1e38).all():
        raise refuse(what, "needs finite numbers.")
    return read_only(array)


def read_only(array: Array) -> Array:
    view = array.view()
    view.flags.writeable = False
    return view


def affine(value: ArrayLike, what: str, *, many: bool = False) -> Array:
    """`value` as one checked matrix, or as a stack of them."""
    if not many and type(value) is np.ndarray and value.shape == (4, 4) and value.dtype.kind == "f":
        numbers = value.ravel().tolist()  # For one matrix, Python's own checks are several times quicker.
        if numbers[12:] == _LAST_ROW and math.hypot(*numbers) < 1e38:
            return value
    array = floats(value, what)
    if array.ndim != 2 + many or array.shape[-2:] != (4, 4):
        raise refuse(what, f"needs the shape ({'n, ' * many}4, 4), not {describe(array)}.")
    if np.abs(array[..., 3, :] - _LAST_ROW).max(initial=0) > 1e-3:
        raise refuse(what, "a matrix's last row must be (0, 0, 0, 1). If that row holds the translation, transpose it.")
    return array


def compose(parts: Array) -> Array:
    """Matrices that scale, then rotate, then translate."""
    x, y, z, w = unit(parts[:, PARTS["rotation"]], (0, 0, 0, 1)).T * math.sqrt(2)
    matrices = np.zeros((4, 4, len(parts)))
    matrices[:3, :3] = [
        [1 - y * y - z * z, x * y - z * w, x * z + y * w],
        [x * y + z * w, 1 - x * x - z * z, y * z - x * w],
        [x * z - y * w, y * z + x * w, 1 - x * x - y * y],
    ]
    matrices[:3, :3] *= parts[:, PARTS["scale"]].T
    matrices[:3, 3], matrices[3, 3] = parts[:, PARTS["translation"]].T, 1
    return matrices.transpose(2, 0, 1)


def decompose(matrices: Array) -> Array:
    """The inverse of `compose`. A shear is lost, and a mirror becomes a negative scale along x."""
    scale = np.linalg.norm(matrices[:, :3, :3], axis=1)
    scale[np.linalg.det(matrices[:, :3, :3]) < 0, 0] *= -1
    rotation = matrices[:, :3, :3] / np.where(scale == 0, 1, scale)[:, None]
    (xx, xy, xz), (yx, yy, yz), (zx, zy, zz) = rotation.transpose(1, 2, 0)
    # Each row is the quaternion times one of its own components. The largest component gives the most exact row.
    rows = np.array(
        [
            [1 + xx - yy - zz, xy + yx, xz + zx, zy - yz],
            [xy + yx, 1 - xx + yy - zz, yz + zy, xz - zx],
            [xz + zx, yz + zy, 1 - xx - yy + zz, yx - xy],
            [zy - yz, xz - zx, yx - xy, 1 + xx + yy + zz],
        ]
    )
    best = rows[rows.diagonal().argmax(axis=1), :, np.arange(len(matrices))]
    return np.hstack([matrices[:, :3, 3], unit(best, (0, 0, 0, 1)), scale])


def transformed(matrix: Array, points: Array) -> Array:
    """Points moved by one matrix, or each by its own."""
    moved: Array = np.einsum("...ij,...j->...i", matrix[..., :3, :3], points) + matrix[..., :3, 3]
    return moved


def unit(vectors: Array, otherwise: ArrayLike = (0, 1, 0)) -> Array:
    """Vectors of length 1, with `otherwise` in place of those that have no length."""
    length = np.sqrt(np.einsum("...i,...i->...", vectors, vectors, dtype=np.float64))[..., None]
    scaled: Array = (
        vectors / length if length.all() else np.where(length, vectors / (length + (length == 0)), otherwise)
    )
    return scaled
