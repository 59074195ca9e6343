import numpy as np
from lessons import Lesson, unit

SIZE, REACH, HEIGHT, DENSITY = (192, 108), 40, 5, 0.06


def test_the_fog_equals_its_integral_and_is_dark_where_the_wall_hides_the_sun(device):
    lesson = Lesson(device, "volumetric_fog", SIZE)
    _, cells, fog = lesson.render(1, read=["cells", "fog"])
    _, unshadowed = lesson.render(2, read=["cells"])
    assert fog.shape == (64, 18, 32, 4)

    rays = unit(Lesson(device, "volumetric_fog", (32, 18)).rays)
    middles, ends = (REACH * ((np.arange(64) + shift) / 64)[:, None, None] ** 2 for shift in (0.5, 1))
    rise = rays[..., 1] / HEIGHT
    thickness = DENSITY * np.exp(-lesson.eye[1] / HEIGHT) * -np.expm1(-rise * ends) / rise
    above_ground = lesson.eye[1] + rays[..., 1] * ends > 0
    assert above_ground.mean() > 0.7
    np.testing.assert_allclose(fog[..., 3][above_ground], np.exp(-thickness)[above_ground], atol=5e-3)

    points, sun = lesson.eye + rays * middles[..., None], np.array(lesson.module["to_sun"](0))
    x, y, _ = np.moveaxis(
        points + sun * ((-4 - points[..., 2:]) / sun[2]), -1, 0
    )  # on the wall's plane, towards the sun
    near = above_ground & (points[..., 2] > -3) & (middles < 12) & (np.abs(x) < 9)
    hidden, open_sky = near & (np.abs(y - 6.5) < 1.5), above_ground & (points[..., 2] < -6) & (points[..., 1] > 1)
    assert min(hidden.sum(), open_sky.sum()) > 500
    np.testing.assert_allclose(cells[hidden][:, :3], np.broadcast_to((0.07, 0.1, 0.17), (hidden.sum(), 3)), atol=1e-3)
    np.testing.assert_allclose(cells[open_sky], unshadowed[open_sky], atol=2e-3)
    assert (unshadowed[hidden][:, 0] > 0.3).all()


def test_each_surface_shows_the_fog_before_it(device):
    lesson = Lesson(device, "volumetric_fog", SIZE)
    (foggy, depth), clear, alone = lesson.render(1, read=["depth"]), lesson.render(3), lesson.render(4)
    foggy, clear, alone = (-np.log1p(-np.minimum(each, 0.99)) for each in (foggy, clear, alone))  # undo the tone curve
    away, rise = lesson.ahead(depth) * np.linalg.norm(lesson.rays, axis=2), unit(lesson.rays)[..., 1] / HEIGHT
    through = np.exp(-DENSITY * np.exp(-lesson.eye[1] / HEIGHT) * -np.expm1(-rise * away) / rise)
    dim = (away < 30) & (np.maximum(foggy, clear).max(axis=2) < 1)
    assert dim.mean() > 0.3
    np.testing.assert_allclose(foggy[dim], (alone + through[..., None] * clear)[dim], atol=0.03)
