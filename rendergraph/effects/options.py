"""Checks the effects' options and turns each into the value that its shader takes under the same name."""

import math
from collections.abc import Callable, Mapping
from typing import Any, Literal, get_args

import numpy as np

from rendergraph.core.checks import Array, channels, describe, finite, refuse
from rendergraph.core.errors import one_of
from rendergraph.effects.luts import as_lut
from rendergraph.graph.arrays import numbers
from rendergraph.graph.texture import Texture

Preset = Literal["sharpen", "blur", "edges", "emboss", "sobel"]
Curve = Literal["clamp", "reinhard", "exponential", "aces"]  # in the order of tonemap.frag

_WIDEST_KERNEL = 31
_SOBEL = np.outer([1, 2, 1], [-1, 0, 1])
_PRESETS: dict[str, Any] = {
    "sharpen": [[[-1, -1, -1], [-1, 9, -1], [-1, -1, -1]]],
    "blur": [np.outer([1, 2, 1], [1, 2, 1]) / 16],
    "edges": [[[1, 1, 1], [1, -8, 1], [1, 1, 1]]],
    "emboss": [[[-2, -1, 0], [-1, 1, 1], [0, 1, 2]]],
    "sobel": [_SOBEL, _SOBEL.T],
}

_Convert = Callable[[Any, str], Any]


def shader_values(what: str, options: Mapping[str, Any]) -> dict[str, Any]:
    return {key: OPTIONS[key](value, f"{what}: {key}") for key, value in options.items()}


def _between(least: float, most: float = math.inf) -> _Convert:
    def check(value: Any, what: str) -> float:
        if not least <= (number := finite(value, what)) <= most:
            span = f"of at least {least:g}" if most == math.inf else f"from {least:g} to {most:g}"
            raise refuse(what, f"needs a number {span}, not {value!r}.")
        return number

    return check


def _finite_array(value: Any, what: str) -> Array:
    array = numbers(value, what)
    if array.dtype.names or not np.isfinite(array).all():
        raise refuse(what, "needs finite numbers.")
    return array.astype(np.float32)


def _weights(value: Any, what: str) -> Texture:
    if isinstance(value, str):
        return Texture(np.array(_PRESETS[one_of(value, _PRESETS, what)], np.float32), kind="array", mips=False)
    weights = _finite_array(value, what)
    if weights.ndim != 2 or any(side % 2 == 0 or side > _WIDEST_KERNEL for side in weights.shape):
        raise refuse(what, f"needs rows and columns in odd numbers up to {_WIDEST_KERNEL}, not {describe(weights)}.")
    return Texture(weights[None], kind="array", mips=False)


def _color(value: Any, what: str) -> Array:
    color = _finite_array(channels(value), what)
    if color.shape not in ((3,), (4,)) or not (color >= 0).all() or (color[3:] > 1).any():
        raise refuse(what, f"needs (r, g, b) or (r, g, b, alpha), where 1 is full, not {value!r}.")
    return np.concatenate([color, [1]])[:4]


def _matrix(value: Any, what: str) -> Array:
    if (matrix := _finite_array(value, what)).shape != (4, 4):
        raise refuse(what, f"needs a 4x4 matrix, not {describe(matrix)}.")
    return matrix


OPTIONS: dict[str, _Convert] = {
    "amount": _between(0, 1),
    "color": _color,
    "curve": lambda value, what: get_args(Curve).index(one_of(value, get_args(Curve), what)),
    "exposure": _between(0),
    "feedback": _between(0, 0.99),
    "lut": as_lut,
    "projection": _matrix,
    "radius": _between(0),
    "sigma": _between(0, 64),
    "spread": _between(0, 1),
    "strength": _between(0),
    "threshold": _between(0),
    "weights": _weights,
    "width": _between(0, 64),
}
