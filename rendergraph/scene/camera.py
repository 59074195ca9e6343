"""A fly camera, and matrices for a graph's clip space: y is up, and depth runs from 0 to 1, or from -1 in OpenGL's.

Angles are in radians, as in PyGLM and numpy. View space is right-handed and looks down -z.
"""

from __future__ import annotations

import math
from collections.abc import Collection, Iterable
from typing import Any, Protocol, Self

import numpy as np
from numpy.typing import ArrayLike
from pyglm import glm

from rendergraph.core.checks import finite, flag, items, refuse
from rendergraph.core.errors import GraphError, suggestion, user_site
from rendergraph.core.matrices import Matrix
from rendergraph.core.names import unknown_setting
from rendergraph.core.spaces import Space, checked_space
from rendergraph.scene.calibration import Calibration, calibrated, located

_UP = (0.0, 1.0, 0.0)
_TURN_PER_PIXEL = math.radians(0.1)
_ZOOM_PER_NOTCH = 0.95
_STEEPEST = math.radians(89)
_NARROWEST, _WIDEST = math.radians(1), math.radians(120)
_NUMBERS = ("yaw", "pitch", "roll", "fov_y", "near", "far", "speed")

# For each face of a cube image: the directions of its right edge, its top edge and its centre.
_CUBE_FACES = (
    ((0, 0, -1), (0, 1, 0), (1, 0, 0)),
    ((0, 0, 1), (0, 1, 0), (-1, 0, 0)),
    ((1, 0, 0), (0, 0, -1), (0, 1, 0)),
    ((1, 0, 0), (0, 0, 1), (0, -1, 0)),
    ((1, 0, 0), (0, 1, 0), (0, 0, 1)),
    ((-1, 0, 0), (0, 1, 0), (0, 0, -1)),
)


def perspective(
    fov_y: float, aspect: float, near: float, far: float, *, reverse: bool = False, space: Space = "default"
) -> Matrix:
    """A projection with depth 0 at `near` and 1 at `far`, which may be `math.inf`.

    `fov_y` is in radians; `aspect` is width over height. `reverse` gives depth 1 at `near` and 0 at `far`, which keeps
    float depth precise at any distance: clear the depth image to 0, and draw with `depth_test="greater"`.
    `space` is that of the graph; with "opengl", this is `glm.perspective`.
    """
    _check_numbers("perspective", fov_y=fov_y, aspect=aspect, near=near, far=far)
    _check_lens(fov_y, near, far)
    if not 0 < aspect < math.inf:
        raise GraphError(f"aspect ({user_site()}) is width over height and must be positive, not {aspect}.")
    matrix = Matrix(glm.perspectiveRH_ZO(fov_y, aspect, near, far))
    if flag(reverse, "perspective: reverse"):
        beyond = near / (far - near)
        matrix[2, 2], matrix[3, 2] = beyond, near * (1 + beyond)
    elif far == math.inf:
        matrix[2, 2], matrix[3, 2] = -1, -near
    return _in_space(matrix, space, "perspective")


def orthographic(
    left: float, right: float, bottom: float, top: float, near: float, far: float, *, space: Space = "default"
) -> Matrix:
    """A parallel projection of a box in view space, with depth 0 at `near` and 1 at `far`: a sun's shadow map."""
    _check_numbers("orthographic", left=left, right=right, bottom=bottom, top=top, near=near, far=far)
    if not all(0 < abs(extent) < math.inf for extent in (right - left, top - bottom, far - near)):
        raise GraphError(f"orthographic ({user_site()}) needs a finite box whose opposite sides differ.")
    return _in_space(Matrix(glm.orthoRH_ZO(left, right, bottom, top, near, far)), space, "orthographic")


def _in_space(projection: Matrix, space: Space, owner: str) -> Matrix:
    if checked_space(space, owner) == "opengl":
        for column in range(4):
            projection[column, 2] = 2 * projection[column, 2] - projection[column, 3]
    return projection


def cube_views(position: Iterable[float], *, space: Space = "default") -> list[Matrix]:
    """Six view matrices from `position`, for layers 0 to 5 of a cube image: +X, -X, +Y, -Y, +Z, -Z.

    Drawn with `perspective(math.pi / 2, 1, near, far)`, the cube gives what lies in the direction it is sampled in.
    A cube's faces are mirror images of what a camera sees, so these views reverse the winding: a pipeline that culls
    needs `front="cw"` for counter-clockwise meshes. With `space="opengl"` they are upside down instead, as
    OpenGL programs have them, and keep the winding.
    """
    eye, sign = _point(position), -1 if checked_space(space, "cube_views") == "opengl" else 1
    return [_view(eye, _point(right), _point(top) * sign, _point(centre)) for right, top, centre in _CUBE_FACES]


class _Input(Protocol):
    """The part of a window's tick that steers a camera."""

    @property
    def dt(self) -> float: ...
    @property
    def keys(self) -> Collection[str]: ...
    @property
    def mouse(self) -> tuple[float, float]: ...
    @property
    def buttons(self) -> Collection[str]: ...
    @property
    def scroll(self) -> float: ...


class Camera:
    """A camera with y up. WASD, Space and Shift fly it, a drag with the right button turns it, and the wheel zooms.

    Angles are in radians. It looks along (cos yaw cos pitch, sin pitch, sin yaw cos pitch): by default down -z.
    `roll` turns it about that line, its right side upwards. `speed` is in units a second, and `space` is the graph's.
    Every argument is also an attribute that can be assigned.
    """

    def __init__(
        self,
        position: Iterable[float] = (0, 0, 3),
        yaw: float = -math.pi / 2,
        pitch: float = 0.0,
        fov_y: float = math.pi / 4,
        near: float = 0.1,
        far: float = 100.0,
        *,
        roll: float = 0.0,
        speed: float = 2.5,
        space: Space = "default",
    ) -> None:
        self._move_to(_exact_point(position), glm.vec3)
        self.yaw, self.pitch = yaw, pitch
        self.fov_y, self.near, self.far = fov_y, near, far
        self.speed, self.space, self.roll = speed, checked_space(space, "Camera"), roll
        self._calibration: Calibration | None = None
        self._grabbed_at: tuple[float, float] | None = None
        _check_angle("yaw", yaw, -math.tau, math.tau, "-2 pi and 2 pi")
        self._check_pitch()
        _check_lens(fov_y, near, far)

    def __setattr__(self, name: str, value: Any) -> None:
        if name in _NUMBERS:
            _check_numbers("Camera", **{name: value})
            if not (name == "far" and value > 0):  # which may be infinite
                finite(value if isinstance(value, int) else float(value), f"Camera: {name}")
        elif name == "position":
            self._exact = tuple(_exact_point(value))
        elif type(self) is Camera and name != "space" and not name.startswith("_"):
            raise unknown_setting("a Camera", name, suggestion(name, ["position", "space", *_NUMBERS]))
        super().__setattr__(name, value)

    @classmethod
    def from_intrinsics(
        cls,
        K: ArrayLike,
        size: tuple[int, int],
        world_to_camera: ArrayLike | None = None,
        *,
        near: float = 0.01,
        far: float = math.inf,
        space: Space = "default",
    ) -> Self:
        """A calibrated camera, as OpenCV describes one: x is right, y down and z ahead, and (0, 0) is the centre of the
        top left pixel.

        `K` is the 3x3 matrix for a picture of `size`; a target of another size shows that picture stretched.
        `world_to_camera` is a rotation and a translation, as 4x4 or 3x4. Its `position` is in double precision.
        """
        calibration, (position, (right, _, ahead)) = calibrated(K, size), located(world_to_camera)
        camera = cls(fov_y=calibration.fov_y, near=near, far=far, space=space)
        camera._calibration = calibration
        camera._move_to(_exact_point(position), glm.dvec3)
        camera.yaw, camera.pitch = math.atan2(ahead[2], ahead[0]), math.atan2(ahead[1], math.hypot(*ahead[::2]))
        level = np.array([-math.sin(camera.yaw), 0, math.cos(camera.yaw)])
        camera.roll = math.atan2(right @ np.cross(level, ahead), right @ level)
        return camera

    def look_at(self, target: Iterable[float]) -> Self:
        """Turn to face a point, and return the camera: `Camera((3, 2, 5)).look_at((0, 0, 0))`."""
        x, y, z = _exact_point(target, "look_at: target") - exact_position(self)
        if not math.hypot(x, y, z):
            raise GraphError(f"look_at ({user_site()}) needs a finite point away from the camera's own position.")
        self.yaw = math.atan2(z, x) if x or z else self.yaw
        self.pitch = math.atan2(y, math.hypot(x, z))
        return self

    @property
    def forward(self) -> glm.vec3:
        """The unit vector that it looks along."""
        self._check_pitch()
        level = math.cos(self.pitch)
        return glm.vec3(math.cos(self.yaw) * level, math.sin(self.pitch), math.sin(self.yaw) * level)

    @property
    def view(self) -> Matrix:
        """The matrix from world space to view space."""
        forward = self.forward
        right = self._right * math.cos(self.roll) + glm.cross(self._right, forward) * math.sin(self.roll)
        return _view(_point(self.position), right, glm.cross(right, forward), forward)

    def projection(self, size: tuple[int, int]) -> Matrix:
        """The matrix from view space to clip space, for a target of `size` pixels."""
        if len(sides := items(size)) != 2:
            raise GraphError(f"Camera.projection ({user_site()}) needs (width, height), not {size!r}.")
        width, height = sides
        _check_numbers("Camera.projection", width=width, height=height)
        matrix = perspective(self.fov_y, max(width, 1) / max(height, 1), self.near, self.far, space=self.space)
        if lens := self._calibration:
            focal = matrix[1, 1]
            matrix[0, 0], matrix[1, 0] = focal * lens.squeeze, focal * lens.skew
            matrix[2, 0], matrix[2, 1] = lens.shift
        return matrix

    def update(self, tick: _Input) -> None:
        """Move by the keys, mouse and wheel of one of `Window.ticks()`."""
        if not hasattr(tick, "buttons"):
            raise GraphError(f"Camera.update ({user_site()}) needs one of window.ticks(), not {tick!r}.")
        dragging = "right" in tick.buttons
        if dragging and self._grabbed_at:
            (x, y), (last_x, last_y) = tick.mouse, self._grabbed_at
            self.yaw = math.remainder(self.yaw + (x - last_x) * _TURN_PER_PIXEL, math.tau)
            self.pitch = min(max(self.pitch - (y - last_y) * _TURN_PER_PIXEL, -_STEEPEST), _STEEPEST)
        self._grabbed_at = tick.mouse if dragging else None
        if tick.scroll:
            self.fov_y = min(max(self.fov_y * _ZOOM_PER_NOTCH**tick.scroll, _NARROWEST), _WIDEST)

        keys = tick.keys
        heading = (
            self.forward * (("w" in keys) - ("s" in keys))
            + self._right * (("d" in keys) - ("a" in keys))
            + glm.vec3(_UP) * (("space" in keys) - ("left_shift" in keys or "right_shift" in keys))
        )
        place = exact_position(self) + glm.dvec3(heading) * (self.speed * tick.dt)
        self._move_to(place, glm.dvec3 if isinstance(self.position, glm.dvec3) else glm.vec3)

    def _move_to(self, place: glm.dvec3, vector: Any) -> None:
        """A `vec3` is what goes with PyGLM's other types, but too coarse far from the origin, so both are kept."""
        self.position: glm.vec3 = vector(*place)
        self._exact = tuple(place)

    def __getstate__(self) -> dict[str, Any]:
        """PyGLM pickles its vectors under the name of a module that it has deprecated."""
        place = tuple(exact_position(self))
        return vars(self) | {"position": place, "_exact": place}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vector = glm.dvec3 if state["_calibration"] else glm.vec3
        vars(self).update(state, position=vector(*state["position"]))

    @property
    def _right(self) -> glm.vec3:
        return glm.vec3(-math.sin(self.yaw), 0, math.cos(self.yaw))

    def _check_pitch(self) -> None:
        _check_angle("pitch", self.pitch, -math.pi / 2, math.pi / 2, "-pi/2 and pi/2")


def exact_position(camera: Camera) -> glm.dvec3:
    """In double precision, but for a coordinate of `position` that was changed in place."""
    axes = zip(camera._exact, _point(camera._exact), _exact_point(camera.position), strict=True)
    return glm.dvec3(*(exact if now == rounded else now for exact, rounded, now in axes))


def _view(eye: glm.vec3, right: glm.vec3, up: glm.vec3, forward: glm.vec3) -> Matrix:
    view = Matrix()
    for row, axis in enumerate((right, up, -forward)):
        view[0, row], view[1, row], view[2, row], view[3, row] = axis.x, axis.y, axis.z, -glm.dot(axis, eye)
    return view


def _point(position: Iterable[float]) -> glm.vec3:
    return glm.vec3(*_exact_point(position))


def _exact_point(position: Iterable[float], what: str = "position") -> glm.dvec3:
    try:
        x, y, z = map(float, position)
    except (TypeError, ValueError, OverflowError):
        raise GraphError(f"{what} ({user_site()}) must be three numbers, not {position!r}.") from None
    if not math.hypot(x, y, z) < 1e38:
        raise refuse(what, f"needs a finite point, not {(x, y, z)}.")
    return glm.dvec3(x, y, z)


def _check_numbers(owner: str, **given: Any) -> None:
    for name, value in given.items():
        if not hasattr(value, "__float__") or getattr(value, "ndim", 0) > 0:
            raise refuse(f"{owner}: {name}", f"needs a number, not {value!r}.")


def _check_angle(name: str, angle: float, low: float, high: float, between: str) -> None:
    slack = 1e-6  # a right angle that went through float32
    if not low - slack <= angle <= high + slack:
        raise GraphError(
            f"{name} ({user_site()}) is in radians, between {between}, and cannot be {angle:g}. "
            f"For degrees, pass math.radians({angle:g})."
        )


def _check_lens(fov_y: float, near: float, far: float) -> None:
    _check_angle("fov_y", fov_y, 1e-5, math.pi - 1e-5, "0 and pi")
    if not 0 < near < far:
        raise GraphError(f"near and far ({user_site()}) need 0 < near < far, but are {near:g} and {far:g}.")
