"""Affine 4x4 matrices that multiply column vectors, and their parts. Most functions take many at once.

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


def compose(parts: Array, shears: Array | None = None) -> Array:
    """Matrices that scale, then shear by 3x3 matrices if there are any, then rotate, then translate."""
    x, y, z, w = unit(parts[:, PARTS["rotation"]], (0, 0, 0, 1)).T * math.sqrt(2)
    matrices = np.zeros((4, 4, len(parts)))
    matrices[:3, :3] = [
        [1 - y * y - z * z, x * y - z * w, x * z + y * w],
        [x * y + z * w, 1 - x * x - z * z, y * z - x * w],
        [x * z - y * w, y * z + x * w, 1 - x * x - y * y],
    ]
    if shears is not None:
        matrices[:3, :3] = np.einsum("ijn,njk->ikn", matrices[:3, :3], shears)
    matrices[:3, :3] *= parts[:, PARTS["scale"]].T
    matrices[:3, 3], matrices[3, 3] = parts[:, PARTS["translation"]].T, 1
    return matrices.transpose(2, 0, 1)


def decompose(matrices: Array) -> Array:
    """The inverse of `compose`, less the shear. A mirror becomes the one negative scale that leaves the least turn."""
    scale = np.linalg.norm(matrices[:, :3, :3], axis=1)
    axes = _axes(matrices, scale)
    mirrors = np.flatnonzero(np.linalg.det(axes) < -1e-6)  # the sign of a flat matrix's is only rounding
    scale[mirrors, axes[mirrors].diagonal(axis1=1, axis2=2).argmin(axis=1)] *= -1
    (xx, xy, xz), (yx, yy, yz), (zx, zy, zz) = _axes(matrices, scale).transpose(1, 2, 0)
    least_turn = 1e-8 * (np.count_nonzero(scale, axis=1) < 2)  # one axis alone does not fix a rotation
    # The quaternion of the nearest rotation is the last eigenvector, even if an axis is sheared or has no length.
    fit = np.array(
        [
            [xx - yy - zz, xy + yx, xz + zx, zy - yz],
            [xy + yx, yy - xx - zz, yz + zy, xz - zx],
            [xz + zx, yz + zy, zz - xx - yy, yx - xy],
            [zy - yz, xz - zx, yx - xy, xx + yy + zz + least_turn],
        ]
    )
    return np.hstack([matrices[:, :3, 3], np.linalg.eigh(fit.T).eigenvectors[..., -1], scale])


def shears_of(matrices: Array, parts: Array) -> Array:
    """What `compose` needs besides their `parts` to give `matrices` back."""
    scale, unscaled = parts[:, PARTS["scale"]], parts.copy()
    unscaled[:, PARTS["scale"]] = 1
    return np.where(scale[:, None] == 0, np.eye(3), compose(unscaled)[:, :3, :3].mT @ _axes(matrices, scale))


def _axes(matrices: Array, scale: Array) -> Array:
    return np.asarray(matrices[:, :3, :3] / np.where(scale == 0, 1, scale)[:, None])


def translation(offset: Array) -> Array:
    matrix = np.eye(4)
    matrix[:3, 3] = offset
    return matrix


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
