"""Ready meshes, centred on the origin with y up.

Each has indexed triangles, counter-clockwise from outside, and the attributes `position`, `normal`, `texcoord` ((0, 0)
is the picture's top left) and `tangent`. As in glTF, a tangent's xyz points to the picture's right, and
`cross(normal, tangent.xyz) * tangent.w` to its top.
"""

import math
import numbers
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from rendergraph.core.errors import GraphError, user_site
from rendergraph.graph.mesh import Mesh

__all__ = ["cube", "plane", "sphere", "torus"]

_MAX_SEGMENTS = 2048
_X, _Y, _Z = np.eye(3)


def cube(size: float = 1.0) -> Mesh:
    """A cube with edges of length `size`. Each face shows the whole picture."""
    _check_lengths(size=size)
    faces = ((_X, -_Z), (-_X, _Z), (_Y, _X), (-_Y, _X), (_Z, _X), (-_Z, -_X))
    return _mesh(*(_square(normal, right, size, lift=size / 2) for normal, right in faces))


def plane(size: float = 1.0, *, repeat: float = 1.0, segments: int = 1) -> Mesh:
    """A square at y = 0 that faces up, with the picture `repeat` times along each side and its top towards -z."""
    _check_lengths(size=size, repeat=repeat)
    _check_segments(segments, least=1)
    square = _square(_Y, _X, size, lift=0, segments=segments)
    return _mesh(square._replace(texcoord=square.texcoord * repeat))


def sphere(radius: float = 1.0, *, segments: int = 48) -> Mesh:
    """A sphere with `segments` steps round its equator. It wears the picture as a globe wears a map."""
    _check_lengths(radius=radius)
    _check_segments(segments, least=4)
    texcoord, triangles = _grid(segments, segments // 2)
    outward, east = _round_y(texcoord[:, :1])
    from_pole = texcoord[:, 1:] * math.pi
    normal = outward * np.sin(from_pole) + _Y * np.cos(from_pole)
    # One triangle of each cell at a pole has no area.
    triangles = np.delete(triangles, np.r_[0 : 2 * segments : 2, 1 - 2 * segments : 0 : 2], axis=0)
    return _mesh(_Patch(normal * radius, normal, east, texcoord, triangles))


def torus(radius: float = 1.0, tube: float = 0.4, *, segments: int = 48) -> Mesh:
    """A ring round the y axis. `radius` reaches the middle of the tube, and `tube` is the tube's own radius."""
    _check_lengths(radius=radius, tube=tube)
    _check_segments(segments, least=6)
    texcoord, triangles = _grid(segments, segments // 2)
    outward, east = _round_y(texcoord[:, :1])
    from_inside = texcoord[:, 1:] * math.tau
    normal = _Y * np.sin(from_inside) - outward * np.cos(from_inside)
    return _mesh(_Patch(outward * radius + normal * tube, normal, east, texcoord, triangles))


class _Patch(NamedTuple):
    position: NDArray[Any]
    normal: ArrayLike
    right: ArrayLike
    texcoord: NDArray[Any]
    triangles: NDArray[Any]


def _grid(columns: int, rows: int) -> tuple[NDArray[Any], NDArray[Any]]:
    """The uv of a grid's corners, and two triangles for each cell, counter-clockwise as the picture is seen."""
    u, v = np.meshgrid(np.linspace(0, 1, columns + 1), np.linspace(0, 1, rows + 1))
    corner = np.arange(u.size).reshape(u.shape)
    top_left, top_right, low_left, low_right = corner[:-1, :-1], corner[:-1, 1:], corner[1:, :-1], corner[1:, 1:]
    triangles = np.stack([top_left, low_left, top_right, top_right, low_left, low_right], axis=-1)
    return np.column_stack([u.ravel(), v.ravel()]), triangles.reshape(-1, 3)


def _square(normal: NDArray[Any], right: NDArray[Any], size: float, lift: float, segments: int = 1) -> _Patch:
    texcoord, triangles = _grid(segments, segments)
    position = normal * lift + (texcoord - 0.5) @ np.array([right, np.cross(right, normal)]) * size
    return _Patch(position, normal, right, texcoord, triangles)


def _round_y(u: NDArray[Any]) -> tuple[NDArray[Any], NDArray[Any]]:
    """The outward and eastward directions at `u` of a turn round y. The picture's middle faces +z."""
    angle = (u - 0.5) * math.tau
    return _X * np.sin(angle) + _Z * np.cos(angle), _X * np.cos(angle) - _Z * np.sin(angle)


def _mesh(*patches: _Patch) -> Mesh:
    """Join patches that have the same number of vertices."""
    count = len(patches[0].position)

    def joined(field: str, width: int) -> NDArray[np.float32]:
        return np.concatenate([np.broadcast_to(getattr(patch, field), (count, width)) for patch in patches], dtype="f4")

    indices = np.concatenate([patch.triangles.ravel() + i * count for i, patch in enumerate(patches)])
    return Mesh(
        indices.astype(np.uint32),
        position=joined("position", 3),
        normal=joined("normal", 3),
        texcoord=joined("texcoord", 2),
        tangent=np.insert(joined("right", 3), 3, 1, axis=1),
    )


def _check_lengths(**lengths: object) -> None:
    for name, length in lengths.items():
        if not isinstance(length, numbers.Real) or not 0 < float(length) < math.inf:
            raise GraphError(f"A shape's {name} ({user_site()}) must be a positive number, not {length!r}.")


def _check_segments(segments: object, least: int) -> None:
    if not isinstance(segments, numbers.Integral) or not least <= int(segments) <= _MAX_SEGMENTS:
        raise GraphError(
            f"segments ({user_site()}) must be an integer from {least} to {_MAX_SEGMENTS} here, not {segments!r}."
        )
