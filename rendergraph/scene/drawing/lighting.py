"""Punctual lights as the shaders read them, and the tiles of the atlas that holds their shadows."""

import math
from collections.abc import Callable, Iterator
from itertools import pairwise, product

import numpy as np

from rendergraph.core.checks import Array
from rendergraph.core.spaces import Space
from rendergraph.scene.drawing.eyes import Eye, as_matrix, axes_along
from rendergraph.scene.drawing.parts import at_least_one, record
from rendergraph.scene.hierarchy import Pose
from rendergraph.scene.nodes import SceneNode
from rendergraph.scene.optics import Light
from rendergraph.scene.transforms import unit

SHADOW_SIZE = 1024
_MOST_SHADOWED = 16
_CASCADES = 4
_WIDEST_SPOT = math.radians(60)  # a wider one takes a cube, as a point light does
_MARGIN = 8  # texels round a tile, for the filter and the lift off the surface
# A light's far plane over its near one. Reversed depth is precise at any distance, but OpenGL's range rounds it.
_DEPTH_RATIO = {"default": 1e7, "opengl": 5000}
_CUBE = [axes_along(direction) for direction in (*np.eye(3), *-np.eye(3))]
_CORNERS = np.array(list(product((0, 1), repeat=3)))
_LIGHT = record(
    position="3f4",
    direction="3f4",
    intensity="3f4",
    inverse_range="f4",
    cone="2f4",
    directional="u4",
    first_shadow="u4",
    shadow_count="u4",
)
_VIEWPOINT = record(to_clip="(4,4)f4", tile="4f4", origin="3f4", texel="f4")  # one whose texel is 0 is not in use

Extent = Callable[[Array], Array]  # the scene's lowest and highest coordinates along three axes


class Lighting:
    """`shadow_size` is the side of a tile, or 0 for no shadows. Viewpoint 0 is the camera, and the tiles follow."""

    def __init__(self, nodes: list[SceneNode], shadow_size: int, space: Space) -> None:
        self._depth_ratio = _DEPTH_RATIO[space]
        lit = [(node.index, node.light) for node in nodes if node.light]
        lit.sort(key=lambda each: (each[1].kind != "directional", -each[1].intensity * max(each[1].color)))
        self.count, self._nodes = len(lit), np.array([index for index, _ in lit], np.intp)
        self._shadowed = [light for _, light in lit[: _MOST_SHADOWED if shadow_size else 0]]
        self._rows = np.array([_row(light) for _, light in lit], _LIGHT)
        counts = np.array([_tile_count(light) for light in self._shadowed], int)
        self._rows["shadow_count"][: len(counts)] = counts
        self._rows["first_shadow"][: len(counts)] = 1 + counts.cumsum() - counts

        total = int(counts.sum())
        columns = max(math.ceil(math.sqrt(total)), 1)
        side = self._side = min(shadow_size, 4 * shadow_size // columns)
        self.atlas_size = (columns * side, math.ceil(total / columns) * side) if total else (1, 1)
        self.tiles = [(at % columns * side, at // columns * side, side, side) for at in range(total)]
        self._viewpoints = np.zeros(1 + total, _VIEWPOINT)
        self._viewpoints["tile"][1:] = np.reshape(self.tiles, (-1, 4)) / np.tile(self.atlas_size, 2)

    def lights(self, pose: Pose, eye: Eye) -> Array:
        if not self.count:
            return at_least_one(self._rows)
        rows, world = self._rows.copy(), pose.world[self._nodes]
        rows["position"], rows["direction"] = world[:, :3, 3] - eye.position, unit(-world[:, :3, 2], (0, 0, -1))
        rows["intensity"] *= pose.visible[self._nodes, None]
        return rows

    def viewpoints(self, lights: Array, eye: Eye, extent: Extent) -> Array:
        rows = self._viewpoints.copy()
        rows["to_clip"][0], rows["texel"][0] = eye.to_clip, 1
        if not self._shadowed:
            return rows
        corners = extent(eye.axes)[_CORNERS, (0, 1, 2)] @ eye.axes
        for light, row in zip(self._shadowed, lights, strict=False):
            if row["intensity"].any():
                position, axes = row["position"].astype(float), axes_along(row["direction"].astype(float))
                is_sun = light.kind == "directional"
                tiles = (
                    self._cascades(axes, extent, eye, corners)
                    if is_sun
                    else self._cones(light, axes, position, corners)
                )
                for at, (to_clip, texel) in enumerate(tiles, row["first_shadow"]):
                    rows[at] = to_clip, rows["tile"][at], (1e30,) * 3 if is_sun else position, texel
        return rows

    def _cascades(self, axes: Array, extent: Extent, eye: Eye, corners: Array) -> Iterator[tuple[Array, float]]:
        """A square for each slice of what the camera sees of the scene. If the next is little larger, that serves."""
        low, high = extent(axes)
        depths = corners @ -eye.axes[2]
        near, far = max(depths.min(), eye.near), min(depths.max(), eye.far)
        if not 0 <= near <= far or (high <= low).all():
            return
        ends = np.linspace(near, far, _CASCADES + 1)
        if not eye.is_parallel:
            ends[1:-1] = (0.1 * ends + 0.9 * np.geomspace(max(near, far / 1000), far, _CASCADES + 1))[1:-1]
        origins, directions = (axes @ rays @ [[-1, 1, -1, 1], [-1, -1, 1, 1], [1, 1, 1, 1]] for rays in eye.rays())
        squares: list[tuple[Array, float]] = []
        for start, end in reversed(list(pairwise(ends))):
            seen = np.hstack([origins + start * directions, origins + end * directions])
            box = np.clip([seen.min(axis=1), seen.max(axis=1)], low, high)[:, :2]
            width = max((box[1] - box[0]).max(), 1e-6 * (high - low).max())
            if squares and width > 0.7 * (last := squares[-1])[1]:
                box = np.array([np.minimum(box[0], last[0][0]), np.maximum(box[1], last[0][1])])
                squares[-1] = box, (box[1] - box[0]).max()
            else:
                squares.append((box, width))
        for box, width in reversed(squares):
            # Sizes in steps, and a grid that is fixed in the world, keep edges still while the camera moves.
            texel = 2 ** (math.ceil(4 * math.log2(width / (self._side - 2 * _MARGIN))) / 4)
            shift, half = axes[:2] @ eye.position, texel * self._side / 2
            centre = np.round((box.mean(axis=0) + shift) / texel) * texel - shift
            bottom, deep = low[2] - _MARGIN * texel, high[2] - low[2] + 2 * _MARGIN * texel
            matrix = np.diag([1 / half, 1 / half, 1 / deep, 1])
            matrix[:3, 3] = *(-centre / half), -bottom / deep
            yield matrix @ as_matrix(axes), texel

    def _cones(self, light: Light, axes: Array, position: Array, corners: Array) -> Iterator[tuple[Array, float]]:
        far = 1.05 * min(light.range, np.linalg.norm(corners - position, axis=1).max()) or 1.0
        near, is_cube = far / self._depth_ratio, _tile_count(light) > 1
        slope = (1 if is_cube else math.tan(max(light.outer_angle, 1e-3))) * self._side / (self._side - 2 * _MARGIN)
        lens = np.diag([1 / slope, 1 / slope, near / (far - near), 0])
        lens[2, 3], lens[3, 2] = near * far / (far - near), -1
        for face in _CUBE if is_cube else [axes]:
            view = as_matrix(face)
            view[:3, 3] = -face @ position
            yield lens @ view, 2 * slope / self._side


def _tile_count(light: Light) -> int:
    if light.kind == "directional":
        return _CASCADES
    return 1 if light.kind == "spot" and light.outer_angle <= _WIDEST_SPOT else len(_CUBE)


def _row(light: Light) -> tuple[object, ...]:
    scale = 1 / max(math.cos(light.inner_angle) - math.cos(light.outer_angle), 1e-3)
    cone = (scale, -math.cos(light.outer_angle) * scale) if light.kind == "spot" else (0, 1)
    intensity = np.minimum(np.multiply(light.color, light.intensity), 1e30)
    return 0, 0, intensity, 1 / light.range, cone, light.kind == "directional", 0, 0
