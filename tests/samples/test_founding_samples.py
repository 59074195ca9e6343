"""render_passes, stencil_testing and framebuffers, against pictures worked out from their geometry."""

import numpy as np
import pytest
from scipy import ndimage
from scipy.spatial import ConvexHull

import rendergraph as rg

SIZE = (240, 135)
BACKGROUND, OUTLINE = np.array([0.1, 0.1, 0.1]) * 255, np.array([0.04, 0.28, 0.26]) * 255
CORNERS = np.array([(x, y, z) for x in (-0.5, 0.5) for y in (-0.5, 0.5) for z in (-0.5, 0.5)])
CUBES = [(-1, 0, -1), (2, 0, 0)]
YAW, PITCH = np.radians([-75, -15])


class Rays:
    """One ray through the centre of each pixel."""

    def __init__(self, eye, forward, up, fov_degrees):
        forward = np.array(forward) / np.linalg.norm(forward)
        right = np.cross(forward, up) / np.linalg.norm(np.cross(forward, up))
        (width, height), reach = SIZE, np.tan(np.radians(fov_degrees) / 2)
        y, x = np.mgrid[:height, :width, :1][:2] + 0.5
        offsets = (2 * x - width) * right + (height - 2 * y) * np.cross(right, forward)
        self.eye, self.directions = np.array(eye), forward + offsets * reach / height

    def distance(self, corners):
        """How far each ray goes before it meets a convex solid; infinity if it misses."""
        planes = ConvexHull(corners).equations
        slope = self.directions @ planes[:, :3].T
        with np.errstate(divide="ignore"):
            at = -(planes[:, :3] @ self.eye + planes[:, 3]) / slope
        enters, leaves = np.where(slope < 0, at, 0).max(axis=2), np.where(slope >= 0, at, np.inf).min(axis=2)
        return np.where(enters < leaves, enters, np.inf)

    def hits(self, corners):
        return np.isfinite(self.distance(corners))


def courtyard_rays(eye=(-1, 1, 4), yaw=YAW):
    return Rays(eye, (np.cos(yaw) * np.cos(PITCH), np.sin(PITCH), np.sin(yaw) * np.cos(PITCH)), (0, 1, 0), 45)


FLOOR = CORNERS * (10, 1e-6, 10) + (0, -0.5, 0)


def has_color(picture, color):
    return (np.abs(picture[..., :3] - color) <= 1).all(axis=2)


def assert_same_mask(found, expected):
    """Only a pixel whose centre is all but on an edge can differ."""
    edge = ndimage.binary_dilation(expected) & ~ndimage.binary_erosion(expected)
    assert expected.sum() > 100
    assert not (found != expected)[~edge].any()
    assert (found != expected).sum() <= 0.02 * edge.sum()


def kernel(color, weights):
    return ndimage.correlate(color, np.reshape(weights, (3, 3, 1)), mode="nearest")


EFFECTS = {
    2: lambda color: 255 - color,
    3: lambda color: (color @ (0.2126, 0.7152, 0.0722))[..., None].repeat(3, axis=2),
    4: lambda color: kernel(color, [-1, -1, -1, -1, 9, -1, -1, -1, -1]),
    5: lambda color: kernel(color, [1, 2, 1, 2, 4, 2, 1, 2, 1]) / 16,
    6: lambda color: kernel(color, [1, 1, 1, 1, -8, 1, 1, 1, 1]),
    7: lambda color: kernel(color, [-2, -1, 0, -1, 1, 1, 0, 1, 2]),
    8: lambda color: np.hypot(
        kernel(color, [-1, 0, 1, -2, 0, 2, -1, 0, 1]), kernel(color, [-1, -2, -1, 0, 0, 0, 1, 2, 1])
    ),
}


@pytest.mark.parametrize("mode", EFFECTS)
def test_an_effect_is_numpys_on_the_plain_picture(shoot, mode):
    plain = shoot("framebuffers", SIZE, mode=1)[..., :3].astype(float)
    np.testing.assert_allclose(
        shoot("framebuffers", SIZE, mode=mode)[..., :3], EFFECTS[mode](plain).clip(0, 255), atol=1
    )


def test_split_changes_only_the_left_half_of_the_starting_mode(shoot):
    plain, edges = (shoot("framebuffers", SIZE, mode=mode) for mode in (1, 6))
    expected = np.hstack([edges[:, : SIZE[0] // 2], plain[:, SIZE[0] // 2 :]])
    np.testing.assert_array_equal(shoot("framebuffers", SIZE, split=True), expected)


def test_the_mirror_shows_what_is_behind(shoot):
    """The camera has its back to the usual view. The strip is 0.3 of the picture, which here makes it SIZE."""
    size, camera = (800, 450), rg.Camera((-1, 1, 4), YAW + np.pi, PITCH)
    plain = shoot("framebuffers", size, mode=1, camera=camera)
    images = shoot("framebuffers", size, mode=1, camera=camera, mirror=True, read=["screen", "rear_color"])
    rays = courtyard_rays()
    scenery = rays.hits(FLOOR) | rays.hits(CORNERS + CUBES[0]) | rays.hits(CORNERS + CUBES[1])
    assert_same_mask(~has_color(images["rear_color"], BACKGROUND), scenery)
    strip, within_frame = np.s_[:135, 280:520], np.s_[2:-2, 2:-2]
    shown, mirrored = images["screen"][strip], images["rear_color"][:, ::-1]
    np.testing.assert_allclose(shown[within_frame], mirrored[within_frame], atol=1)
    plain[strip] = shown
    np.testing.assert_array_equal(images["screen"], plain)


@pytest.mark.parametrize("mode", [1, 2, 3])
@pytest.mark.parametrize(("eye", "yaw"), [((-1, 1, 4), YAW), ((4.6, 0.7, 1.6), -2.65)], ids=["apart", "overlapping"])
def test_the_outline_is_where_the_geometry_says(shoot, mode, eye, yaw):
    rays = courtyard_rays(eye, yaw)
    cubes = np.array([rays.hits(CORNERS + place) for place in CUBES])
    larger = np.array([rays.distance(CORNERS * 1.1 + place) for place in CUBES])
    expected = {
        1: np.isfinite(larger).any(axis=0) & ~cubes.any(axis=0),
        2: (larger.min(axis=0) < rays.distance(FLOOR)) & ~cubes.any(axis=0),
        3: (np.isfinite(larger) & ~cubes).any(axis=0),
    }
    assert ((expected[1] != expected[3]).sum() > 50) == (yaw != YAW)
    picture = shoot("stencil_testing", SIZE, mode=mode, camera=rg.Camera(eye, yaw, PITCH))
    assert_same_mask(has_color(picture, OUTLINE), expected[mode])


def test_the_floor_shows_only_through_the_square(shoot):
    rays = courtyard_rays()
    square = rays.hits(CORNERS * (1, 1, 1e-6) + (0.2, -0.1, 1))
    expected = (square & rays.hits(FLOOR)) | rays.hits(CORNERS + CUBES[0]) | rays.hits(CORNERS + CUBES[1])
    picture = shoot("stencil_testing", SIZE, mode=4)
    assert_same_mask(~has_color(picture, BACKGROUND), expected)
    assert not has_color(picture, OUTLINE).any()


@pytest.mark.parametrize(("degrees", "in_front"), [(235, "first"), (55, "third")])
@pytest.mark.usefixtures("fine_edges")
def test_the_first_and_third_passes_share_their_depth(shoot, degrees, in_front):
    corners = np.array([(-0.5, -0.5, 0.5), (0.5, 0.5, 0.5), (-0.5, 0.5, -0.5), (0.5, -0.5, -0.5)])
    cos, sin = np.cos(np.radians(degrees)), np.sin(np.radians(degrees))
    rays = Rays((2.5, 2.5, 1), (-2.5, -2.5, -1), (0, 0, 1), 60)
    solids = [(corners + np.array([x, 0, 0])) @ [(cos, sin, 0), (-sin, cos, 0), (0, 0, 1)] for x in (-1, 1)]
    first, third = map(rays.distance, solids)
    overlap = np.isfinite(first) & np.isfinite(third)
    assert overlap.sum() > 50 and ((first < third) == (in_front == "first"))[overlap].all()

    images = shoot("render_passes", SIZE, time=degrees / 42, read=["Color", "G-Buffer Color", "Depth"])
    assert_same_mask(~has_color(images["G-Buffer Color"], BACKGROUND), np.isfinite(first))
    assert_same_mask(images["Depth"] < 1, np.isfinite(first))  # the third pass writes no depth
    assert_same_mask((images["Color"] != images["G-Buffer Color"]).any(axis=2), third < first)

    # The colour is that of the nearest outside face, blended from its corners.
    for solid, distance, other in zip(solids, (first, third), (third, first), strict=True):
        seen = ndimage.binary_erosion(distance < other)
        points = rays.eye + rays.directions[seen] * distance[seen][:, None]
        weights = np.insert(points, 3, 1, axis=1) @ np.linalg.inv(np.insert(solid, 3, 1, axis=1))
        np.testing.assert_allclose(
            images["Color"][seen][:, :3], weights @ np.vstack([np.eye(3), [1] * 3]) * 255, atol=2
        )
