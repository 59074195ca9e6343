import numpy as np
from lessons import Lesson
from scipy import ndimage

import rendergraph as rg


def errors_in_height(lesson, mode):
    """How far each drawn point is from the height map, and from the eye."""
    _, depth = lesson.render(mode, read=["depth"])
    points, heights = lesson.along(lesson.ahead(depth))[depth < 1], lesson.module["mountains"]()
    texels = (points[:, [2, 0]].T / lesson.module["EXTENT"] + 0.5) * len(heights) - 0.5
    errors = np.abs(points[:, 1] - ndimage.map_coordinates(heights, texels, order=1, mode="nearest"))
    return errors, np.linalg.norm(points - lesson.eye, axis=1)


def test_the_terrain_is_finest_near_the_camera(device):
    terrain = Lesson(device, "tessellation", (160, 90))
    errors, distances = errors_in_height(terrain, 1)
    near, far = errors[distances < 10].mean(), errors[distances > 25].mean()
    assert near < 0.015 and far > 2 * near
    errors, distances = errors_in_height(terrain, 4)
    assert errors[distances < 10].mean() > 8 * near


def test_no_crack_opens_between_patches_of_different_levels(device):
    from_above = Lesson(device, "tessellation", (320, 320), rg.Camera((1, 9, 2), pitch=-1.5, fov_y=1.6))
    assert (from_above.render(1, read=["depth"])[1] < 1).all()
