"""A camera that circles a point, as in a model viewer."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, replace
from itertools import product
from typing import Self

import numpy as np

from rendergraph.core.checks import Array, Size
from rendergraph.scene.camera import Camera
from rendergraph.scene.drawing.eyes import Eye

_MARGIN = 1.08
_ZOOM_PER_NOTCH = 0.88
_ZOOM_RANGE = 1e4  # either way, from the model's own size
_QUARTER = math.pi / 2


@dataclass(frozen=True)
class Orbit:
    """At an azimuth of 0 it is on the +z side of `centre`, and at a quarter turn on the +x side."""

    centre: Array
    radius: float  # of the model
    distance: float
    azimuth: float
    elevation: float
    fov_y: float = math.radians(35)

    @classmethod
    def framing(cls, box: Array, size: Size, azimuth: float, elevation: float, turns: Iterable[float]) -> Self:
        """As near as shows all of the box, after each of `turns` is added to the azimuth."""
        centre, radius = box.mean(axis=0), math.dist(*box) / 2 or 1.0
        orbit = cls(centre, radius, radius, azimuth, elevation)
        corners = np.array(list(product(*box.T))) - centre
        seen = np.concatenate([corners @ orbit.turned(turn).axes.T for turn in turns])
        slopes = math.tan(orbit.fov_y / 2) / _MARGIN * np.array([size[0] / size[1], 1])
        needed = (np.abs(seen[:, :2]) / slopes + seen[:, 2:]).max()
        return replace(orbit, distance=max(float(needed), 1.1 * radius))

    @property
    def axes(self) -> Array:
        """Right, up and back, as rows."""
        sine, cosine, level = math.sin(self.azimuth), math.cos(self.azimuth), math.cos(self.elevation)
        right, back = (cosine, 0, -sine), (sine * level, math.sin(self.elevation), cosine * level)
        return np.array([right, np.cross(back, right), back])

    @property
    def camera(self) -> Camera:
        yaw = math.remainder(-_QUARTER - self.azimuth, math.tau)
        position = self.centre + self.distance * self.axes[2]
        return Camera(position, yaw, -self.elevation, self.fov_y, near=self.distance / 200, far=math.inf)

    def turned(self, sideways: float, upwards: float = 0.0) -> Self:
        elevation = min(max(self.elevation + upwards, -_QUARTER), _QUARTER)
        return replace(self, azimuth=self.azimuth + sideways, elevation=elevation)

    def panned(self, right: float, down: float) -> Self:
        """What is at the centre moves that far on the screen, in heights of the picture."""
        height = 2 * self.distance * math.tan(self.fov_y / 2)
        return replace(self, centre=self.centre + height * np.array([-right, down, 0]) @ self.axes)

    def zoomed(self, notches: float) -> Self:
        distance = self.distance * _ZOOM_PER_NOTCH**notches
        return replace(self, distance=min(max(distance, self.radius / _ZOOM_RANGE), self.radius * _ZOOM_RANGE))

    def seen_from(self, eye: Eye) -> Self:
        """Takes over from another camera, and circles a point in front of that."""
        x, y, z = back = eye.axes[2]
        distance = max(float((eye.position - self.centre) @ back), self.radius / 4)
        return replace(
            self,
            centre=eye.position - distance * back,
            distance=distance,
            azimuth=math.atan2(x, z),
            elevation=math.atan2(y, math.hypot(x, z)),
            fov_y=self.fov_y if eye.is_parallel else 2 * math.atan(1 / eye.lens[1, 1]),
        )
