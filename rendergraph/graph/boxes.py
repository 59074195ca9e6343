"""Shapes that an intersection shader decides on."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from rendergraph.core.checks import Array, describe, refuse
from rendergraph.graph.arrays import freeze, numbers
from rendergraph.graph.assets import Asset

FARTHEST = 1e18  # squares and areas of anything larger overflow a float


class Boxes(Asset):
    """Axis-aligned boxes, from (n, 3) corners, that stand for a mesh. An intersection shader decides what is hit."""

    def __init__(self, lows: ArrayLike, highs: ArrayLike) -> None:
        super().__init__()
        self._corners = _corners(lows, highs)
        self._outline = len(self._corners)

    @property
    def lows(self) -> Array:
        """The least corner of each box, read-only."""
        return self._corners[:, 0]

    @property
    def highs(self) -> Array:
        """The greatest corner of each box, read-only."""
        return self._corners[:, 1]

    def update(self, lows: ArrayLike, highs: ArrayLike) -> None:
        """Replace the boxes, from the next frame on. Their number may change."""
        before, corners = self._outline, _corners(lows, highs)
        self._corners, self._outline = corners, len(corners)
        self._changed(before)

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        freeze(self._corners)


def _corners(lows: ArrayLike, highs: ArrayLike) -> Array:
    low, high = numbers(lows, "Boxes: lows"), numbers(highs, "Boxes: highs")
    fits = low.shape == high.shape and low.ndim in (1, 2) and (low.shape[-1] == 3 or not low.size)
    if not fits or low.dtype.names or high.dtype.names:
        raise refuse("Boxes", f"needs two arrays of shape (boxes, 3), not {describe(low)} and {describe(high)}.")
    corners = np.stack([low.reshape(-1, 3), high.reshape(-1, 3)], 1).astype(np.float64)
    sound = (abs(corners) < FARTHEST).all((1, 2)) & (corners[:, 0] <= corners[:, 1]).all(1)
    if not sound.all():
        at = int(sound.argmin())
        span = f"from {corners[at, 0].tolist()} to {corners[at, 1].tolist()}"
        raise refuse("Boxes", f"box {at} runs {span}. Corners must be within {FARTHEST:g}, with no low above its high.")
    freeze(corners := corners.astype(np.float32))
    return corners


def corners_of(boxes: Boxes) -> Array:
    return boxes._corners
