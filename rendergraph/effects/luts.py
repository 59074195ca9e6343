"""Three-dimensional colour tables, from arrays and `.cube` files."""

import os
from pathlib import Path
from typing import Any

import numpy as np

from rendergraph.core.checks import Array, describe, refuse
from rendergraph.graph.arrays import numbers
from rendergraph.graph.texture import Texture

_LARGEST = 256
_UNIT_DOMAIN = {"DOMAIN_MIN": [0, 0, 0], "DOMAIN_MAX": [1, 1, 1], "LUT_3D_INPUT_RANGE": [0, 1]}


def as_lut(value: Any, what: str) -> Texture:
    table = _read_cube(Path(value), what) if isinstance(value, str | os.PathLike) else numbers(value, what)
    if table.ndim != 4 or table.shape[3] != 3 or not all(2 <= side <= _LARGEST for side in table.shape[:3]):
        raise refuse(what, f"needs the shape (blue, green, red, 3), sides 2 to {_LARGEST}, not {describe(table)}.")
    if (table.dtype.kind != "f" and table.dtype not in (np.uint8, np.uint16)) or not np.isfinite(table).all():
        raise refuse(what, f"needs finite floats, uint8 or uint16, not this {describe(table)}.")
    return Texture(table, kind="3d", mips=False)


def _read_cube(path: Path, what: str) -> Array:
    try:
        lines = path.read_text("utf-8-sig", errors="replace").splitlines()
        rows = [words for line in lines if (words := line.partition("#")[0].split())]
        header = {words[0]: words[1:] for words in rows if words[0][0].isalpha()}
        if "LUT_1D_SIZE" in header or not header.get("LUT_3D_SIZE"):
            raise ValueError("it must have a LUT_3D_SIZE and no 1D table")
        for key, unit in _UNIT_DOMAIN.items():
            if [float(word) for word in header.get(key, unit)] != unit:
                raise ValueError(f"its {key} gives inputs other than 0 to 1")
        side = int(header["LUT_3D_SIZE"][0])
        entries = [words for words in rows if not words[0][0].isalpha()]
        if len(entries) != side**3 or any(len(words) != 3 for words in entries):
            raise ValueError(f"it must have {side**3} lines of three numbers")
        return np.array(entries, np.float32).reshape(side, side, side, 3)
    except (OSError, ValueError) as error:
        raise refuse(what, f"cannot read {path} as a .cube file: {error}.") from None
