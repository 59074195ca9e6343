"""OpenCV's description of a camera, in the terms of clip space."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from rendergraph.core.checks import Array, Size, pixel_size, refuse
from rendergraph.scene.transforms import floats

_WHAT = "Camera.from_intrinsics"


class Calibration(NamedTuple):
    """`squeeze` and `skew` are relative to the vertical focal length, so they hold when the camera zooms."""

    fov_y: float
    squeeze: float
    skew: float
    shift: tuple[float, float]


def calibrated(intrinsics: ArrayLike, size: Size) -> Calibration:
    matrix, (width, height) = floats(intrinsics, f"{_WHAT}: K"), pixel_size(size, f"{_WHAT}: size")
    is_upper = matrix.shape == (3, 3) and np.allclose([matrix[1, 0], *matrix[2]], (0, 0, 0, 1), rtol=0, atol=1e-6)
    if not is_upper or matrix.diagonal().min() <= 0:
        raise refuse(
            f"{_WHAT}: K",
            f"needs [[fx, skew, cx], [0, fy, cy], [0, 0, 1]] with fx and fy above 0, not {matrix.tolist()}.",
        )
    (fx, skew, cx), (_, fy, cy) = matrix[:2].tolist()
    shift = 1 - (2 * cx + 1) / width, (2 * cy + 1) / height - 1
    return Calibration(
        2 * math.atan(height / (2 * fy)), fx * height / (fy * width), -skew * height / (fy * width), shift
    )


def located(world_to_camera: ArrayLike | None) -> tuple[Array, Array]:
    """The camera's position, and its axes as rows."""
    what = f"{_WHAT}: world_to_camera"
    matrix = np.eye(4) if world_to_camera is None else floats(world_to_camera, what)
    if matrix.shape not in ((3, 4), (4, 4)):
        raise refuse(what, f"needs the shape (4, 4) or (3, 4), not {matrix.shape}.")
    if not np.allclose(matrix[3:], (0, 0, 0, 1), rtol=0, atol=1e-6):
        raise refuse(what, "its last row must be (0, 0, 0, 1). Is it transposed?")
    rotation = matrix[:3, :3]
    if np.abs(rotation @ rotation.T - np.eye(3)).max() > 1e-2 or np.linalg.det(rotation) < 0:
        raise refuse(what, "it may only rotate and translate, but it scales, shears or mirrors.")
    left, _, right = np.linalg.svd(rotation)  # the nearest rotation to one that was printed with few digits
    return -np.linalg.solve(rotation, matrix[:3, 3]), left @ right
