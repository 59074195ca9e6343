"""A `Camera`, or a node with a lens, as the numbers that a frame needs."""

import math
from dataclasses import dataclass

import numpy as np
from pyglm import glm

from rendergraph.core.checks import Array, Size, refuse
from rendergraph.core.spaces import Space
from rendergraph.scene.camera import Camera, exact_position, orthographic, perspective
from rendergraph.scene.hierarchy import Pose
from rendergraph.scene.nodes import SceneNode
from rendergraph.scene.scene import Scene


@dataclass(frozen=True)
class Eye:
    position: Array
    axes: Array  # its rows point right, up and back
    lens: Array  # a projection, of which the row for depth is ignored
    near: float
    far: float

    @property
    def is_parallel(self) -> bool:
        return bool(self.lens[3, 3])

    @property
    def view(self) -> Array:
        view = as_matrix(self.axes)
        view[:3, 3] = -self.axes @ self.position
        return view

    @property
    def reversed_projection(self) -> Array:
        """With depth from 1 at `near` to 0 at `far`, for which floats are precise at any distance."""
        near, far, matrix = self.near, self.far, self.lens.copy()
        beyond = near / (far - near)
        matrix[2] = (0, 0, 1 / (far - near), 1 + beyond) if self.is_parallel else (0, 0, beyond, near * (1 + beyond))
        return matrix

    def projection(self, space: Space) -> Array:
        matrix = self.reversed_projection
        matrix[2] = matrix[3] - (2 if space == "opengl" else 1) * matrix[2]
        return matrix

    @property
    def to_clip(self) -> Array:
        """From positions that are measured from the camera."""
        return self.reversed_projection @ as_matrix(self.axes)

    def rays(self) -> tuple[Array, Array]:
        """Origins and directions, as matrices that take (x, y, 1) of clip space. A direction has a depth of 1."""
        to_view = np.linalg.inv(self.lens[np.ix_((0, 1, 3), (0, 1, 3 if self.is_parallel else 2))])
        if not self.is_parallel:
            return np.zeros((3, 3)), self.axes.T @ to_view
        return self.axes[:2].T @ to_view[:2], np.outer(-self.axes[2], (0, 0, 1))


def eye_of(camera: Camera | SceneNode, pose: Pose, size: Size) -> Eye:
    if isinstance(camera, Camera):
        axes, lens = np.array(camera.view, float)[:3, :3], np.array(camera.projection(size), float)
        return Eye(np.array(exact_position(camera)), axes, lens, camera.near, camera.far)
    if (given := camera.camera) is None:
        raise refuse("SceneView.camera", f"{camera} has no camera any more. Assign another.")
    aspect, world = size[0] / size[1], pose.world[camera.index]  # the picture's own, so that nothing is stretched
    if given.height is None:
        matrix = perspective(given.fov_y or 1, aspect, 1, 2)
    else:
        top = given.height / 2
        matrix = orthographic(-top * aspect, top * aspect, -top, top, 0, 1)
    return Eye(world[:3, 3], axes_along(-world[:3, 2], world[:3, 1]), np.array(matrix, float), given.near, given.far)


def first_camera(scene: Scene) -> SceneNode | None:
    visible = scene.pose().visible
    return next((node for node in scene.cameras if visible[node.index]), None)


class Framing:
    """A camera that sees all of a scene from the front, a little from the right and above."""

    def __init__(self, scene: Scene, space: Space) -> None:
        low, high = scene.bounds()
        self._centre, self._radius = centre, radius = (low + high) / 2, float(np.linalg.norm(high - low)) / 2 or 1.0
        self.camera = Camera(self._place(1), near=radius / 100, far=math.inf, speed=radius, space=space).look_at(centre)

    def fit(self, aspect: float) -> None:
        """Step back for a narrow picture, unless the user has moved the camera."""
        if exact_position(self.camera) == glm.dvec3(*self._place(1)):
            self.camera._move_to(glm.dvec3(*self._place(aspect)), glm.vec3)

    def _place(self, aspect: float) -> Array:
        away = self._radius / math.sin(math.atan(math.tan(math.pi / 8) * min(aspect, 1)))
        place: Array = self._centre + away * np.array([0.36, 0.28, 0.89])
        return place


def axes_along(forward: Array, up: Array | None = None) -> Array:
    """Right, up and back as rows, all of length 1 and at right angles, whatever is given."""
    back = -forward / length if (length := math.hypot(*forward)) else np.array([0.0, 0, 1])
    if up is None or math.hypot(*(up - back * (up @ back))) <= 1e-9 * math.hypot(*up):
        up = np.eye(3)[np.abs(back).argmin()]
    top = up - back * (up @ back)
    top = top / math.hypot(*top)
    return np.array([np.cross(top, back), top, back])


def as_matrix(axes: Array) -> Array:
    matrix = np.eye(4)
    matrix[:3, :3] = axes
    return matrix
