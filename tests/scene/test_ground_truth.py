"""The outputs of draw_scene, against geometry."""

import pickle
from functools import partial

import numpy as np
import pytest
from pyglm import glm
from scene.drawing import FACING, QUAD, SIZE, K, at, drawing, flat, pixel, rays

import rendergraph as rg
from rendergraph.scene.deform import deformed, placements

ALL = "depth", "normal", "object", "albedo", "position", "motion"


def traced(triangles, shift=0):
    """For each pixel, the depth and number of the nearest triangle, and whether the ray stays clear of every edge."""
    first, second, third = np.moveaxis(triangles, 1, 0)
    ray = (rays() + shift)[:, :, None]
    volumes = np.stack([np.vecdot(ray, np.cross(a, b)) for a, b in ((second, third), (third, first), (first, second))])
    total = volumes.sum(axis=0)
    inside = (volumes / total).min(axis=0)
    depth = np.vecdot(first, np.cross(second, third)) / total
    depth = np.where((inside >= 0) & (depth > 0), depth, np.inf)
    return np.nan_to_num(depth.min(axis=2), posinf=0), depth.argmin(axis=2), (np.abs(inside) > 3e-3).all(axis=2)


@pytest.mark.parametrize(
    ("space", "samples", "unit"), [("default", 1, 1), ("default", 4, 1000), ("opengl", 1, 1), ("opengl", 4, 1)]
)
def test_depth_lands_on_the_surface(device, space, samples, unit):
    random = np.random.default_rng(3)
    triangles = random.uniform((-2, -1, -7), (3, 2, -4), (12, 1, 3)) + random.uniform(-1.5, 1.5, (12, 3, 3))
    triangles[0] = (-30, -1.5, -90), (30, -1.4, -90), (0, -1.3, 1)  # a floor at a grazing angle
    triangles = (unit * triangles).astype(np.float32)
    colors = random.random((12, 3))
    place = np.array(glm.rotate(2.1, (0.3, -0.8, 0.5)), float)
    place[:3, 3] = 3e5, -2e5, 1e5  # where float32 has steps of 0.03
    scene = rg.Scene()
    for corners, color in zip(triangles, colors, strict=True):
        scene.add(rg.Mesh(position=corners), rg.Material(color, double_sided=True), place)
    with drawing(device, scene, space, outputs=ALL, samples=samples) as shot:
        shot.view.camera = rg.Camera.from_intrinsics(K, SIZE, FACING @ np.linalg.inv(place), space=space)
        depth, normal, objects, albedo, position, motion = shot(*ALL)
    expected, which, clear = traced(triangles.astype(float))
    step = 2.0**-device._gpu.limits.subPixelPrecisionBits  # of a pixel, to which vertices snap
    for x, y in (-1, -1), (-1, 1), (1, -1), (1, 1):
        clear &= traced(triangles.astype(float), (x * step / K[0, 0], y * step / K[1, 1], 0))[1] == which
    hit = clear & (expected > 0)
    assert hit.sum() > 500 and (clear & ~hit).sum() > 200 and expected[hit].max() > 30 * unit
    np.testing.assert_allclose(depth[clear], expected[clear], rtol=3e-5)
    assert (objects[clear] == np.where(hit, which + 1, 0)[clear]).all()
    np.testing.assert_allclose(albedo[hit, :3], colors[which[hit]], atol=1e-6)
    points = (rays() * expected[..., None]) @ place[:3, :3].T + place[:3, 3]
    np.testing.assert_allclose(position[hit, :3], points[hit], atol=0.05 * unit, rtol=0)
    faces = np.cross(triangles[:, 1] - triangles[:, 0], triangles[:, 2] - triangles[:, 0]).astype(float)
    faces *= -np.sign(np.vecdot(faces, triangles[:, 0]))[:, None] / np.linalg.norm(faces, axis=1, keepdims=True)
    np.testing.assert_allclose(normal[hit, :3], faces[which[hit]] @ place[:3, :3].T, atol=1e-3)
    assert not motion.any() and not any(each[clear & ~hit].any() for each in (normal, albedo, position))


def test_a_camera_far_from_the_origin_is_placed_and_flown_exactly(device):
    centre, place, scene = np.array([500000.123, 30, 5400000.2]), np.eye(4), rg.Scene()  # float32 has steps of 0.5
    place[:3, 3] = centre
    scene.add(rg.shapes.cube(), rg.Material(), place)
    with drawing(device, scene, outputs=["depth"]) as shot:

        def depth(camera):
            shot.view.camera = camera
            return pytest.approx(shot("depth")[SIZE[1] // 2, SIZE[0] // 2], rel=1e-5)

        camera = rg.Camera(centre + np.array([0, 0, 3])).look_at(centre)
        assert depth(camera) == 2.5 and type(camera.position) is glm.vec3
        for _ in range(20):
            camera.update(rg.Tick(dt=0.01, keys=frozenset("w")))
        assert depth(camera) == 2 and depth(pickle.loads(pickle.dumps(camera))) == 2
        camera.position.z = 5400004
        assert depth(camera) == 3.3
        place[2, 3] += 3
        calibrated = rg.Camera.from_intrinsics(K, SIZE, FACING @ np.linalg.inv(place))
        calibrated.update(rg.Tick())
        assert depth(calibrated) == 2.5 and type(calibrated.position) is glm.dvec3


@pytest.mark.parametrize("space", ["default", "opengl"])
def test_motion_is_uv_now_minus_uv_before(device, space):
    scene = rg.Scene()
    node = scene.add(QUAD, flat((1, 1, 1)), at(z=-4))
    with drawing(device, scene, space, outputs=ALL) as shot:
        shot("motion")
        node.transform = at(0.3, 0, -4)
        shot.view.camera.position = (0, 0.2, 0)
        shot.view.jitter = 3
        motion, objects = shot("motion", "object")
        down = 1 if space == "default" else -1
        assert np.abs(motion[objects == 1] - np.diag(K)[:2] * (0.3, 0.2 * down) / 4 / SIZE).max() < 1e-5
        assert np.abs(shot("motion")).max() < 1e-5


def test_motion_outlasts_edits_of_other_nodes(device):
    """The camera, a node, its instances and a morph each move things by 0.02 a frame."""
    shift = {"position": np.tile((1.0, 0, 0), (1, 4, 1))}
    scene, color = rg.Scene(), flat((1, 1, 1))
    other = scene.add(QUAD, color, at(99))
    moving, morphed = scene.add(QUAD, color), scene.add([rg.Primitive(QUAD, color, targets=shift)])
    morphed.transform, several = at(0, 0, -4, 0.25), scene.add(QUAD, color, at(0, 1, -4, 0.25))
    edits = [
        lambda: scene.add(QUAD, transform=at(99)),
        lambda: setattr(other, "material", flat((1, 0, 0), double_sided=True)),
        lambda: setattr(other, "instances", [np.eye(4)] * 70),
        lambda: setattr(other, "primitives", [rg.Primitive(QUAD, targets=shift)] * 3),
        lambda: setattr(other, "primitives", []),
        lambda: [(scene.add([rg.Primitive(QUAD, targets=shift)], transform=at(99)), look()) for _ in range(14)],
    ]
    with drawing(device, scene, outputs="motion") as shot:
        look = partial(rg.plan, shot.graph, SIZE)  # which follows the scene, as another renderer's frame would
        for step, edit in enumerate([list, *edits]):
            edit()
            shot.view.camera.position = (-0.02 * step, 0, 0)
            moving.transform, morphed.weights = at(0.02 * step, -0.8, -4, 0.25), [0.08 * step]
            several.instances = [at(0.08 * step), *[at(99)] * step]
            motion = shot("motion")
            found = [motion[pixel(0.04 * step, y, -4)] for y in (-0.8, 0, 1)]
            np.testing.assert_allclose(found, [(K[0, 0] * 0.04 / 4 / SIZE[0] * (step > 0), 0)] * 3, atol=1e-5)
        moving.primitives = []
        scene.add(QUAD, color, at(0, 0, -2, 0.25))  # it takes over what was kept of `moving`, and must not use that
        assert np.abs(shot("motion")).max() < 1e-5


def test_skins_and_morphs_match_numpy_and_have_motion(device):
    mesh = rg.Mesh(
        QUAD.indices,
        **QUAD.attributes,
        joints=[(0, 1, 0, 0)] * 4,
        weights=[(1.0, 0, 0, 0)] * 2 + [(0.2, 0.8, 0, 0)] * 2,
    )
    primitive = rg.Primitive(mesh, targets={"position": np.random.default_rng(1).uniform(-0.3, 0.3, (2, 4, 3))})
    scene = rg.Scene()
    root = scene.add(transform=at(-0.5, 0, -5, (-1, 1, 1)))
    tip = scene.add(transform=at(0, 0.5, turn=0.5), parent=root)
    skinned, morphed = scene.add([primitive], transform=at(99)), scene.add([primitive], transform=at(2, 0, -6))
    skinned.skin = rg.Skin((root.index, tip.index), [np.eye(4), at(y=-0.2)])
    skinned.weights, morphed.weights = (0.5, 1), (-1, 0)
    scene.animations.append(rg.Animation([rg.Track(tip.index, "translation", [0, 2], [(0, 0.5, 0), (1, 0.5, 0)])]))
    with drawing(device, scene, outputs=ALL) as shot:
        for shot.view.time in 0, 1:
            depth, motion, objects = shot("depth", "motion", "object")
            pose, triangles = scene.pose(shot.view.time), []
            for node in skinned, morphed:
                matrix = placements(primitive, node, pose)[0]
                points = deformed(primitive, node, pose).mesh.attributes["position"] @ matrix[:3, :3].T + matrix[:3, 3]
                triangles.extend(points[QUAD.indices.reshape(2, 3)])
            expected, _, clear = traced(np.array(triangles))
            np.testing.assert_allclose(depth[clear], expected[clear], rtol=1e-4)
    assert -0.1 < motion[objects == 3, 0].min() < -0.06 and np.abs(motion[objects == 4]).max() < 1e-5


def test_glass_and_the_solid_half_of_blends_are_surfaces(device):
    scene = rg.Scene()
    scene.add(QUAD, flat((1, 1, 1)), at(z=-8, scale=9))
    kinds = (
        flat((1, 1, 1, 0.3), alpha_mode="blend"),
        flat((1, 1, 1, 0.7), alpha_mode="blend"),
        rg.Material(transmission=1),
    )
    for x, material in enumerate(kinds, -1):
        scene.add(QUAD, material, at(x, 0, -4, 0.4))
    with drawing(device, scene, outputs="object") as shot:
        objects = shot("object")
    assert [objects[pixel(x, 0, -4)] for x in (-1, 0, 1)] == [1, 3, 4]


def test_a_node_with_an_orthographic_lens(device):
    scene = rg.Scene()
    scene.add(QUAD, flat((1, 1, 1)), at(z=-4, scale=9, turn=0.5))
    node = scene.add(camera=rg.Lens(height=3, near=0, far=10), transform=at(z=1, scale=7))
    with drawing(device, scene, outputs=ALL) as shot:
        shot.view.camera = None
        depth, position, z = shot("depth", "position", "z")
        assert shot.view.camera is node
    x = (np.arange(48) - 23.5) / 12
    assert np.abs(position[..., 0] - x).max() < 1e-5 and np.abs(depth - 5 - x * np.tan(0.5)).max() < 1e-5
    np.testing.assert_allclose(z, depth / 10, atol=1e-4)


@pytest.mark.parametrize("turn", [(0, (1, 0, 0)), (np.pi / 2, (1, 0, 0)), (-np.pi / 2, (1, 0, 0)), (2.5, (1, 2, -3))])
def test_from_intrinsics_projects_as_opencv(turn):
    skewed, pose = (
        K + np.diag([1.5, 0], 1),
        np.array(glm.translate((0.1, 0.2, 9)) * glm.rotate(*turn) * glm.rotate(1, (0, 1, 0))),
    )
    camera, points = rg.Camera.from_intrinsics(skewed, SIZE, pose[:3]), np.vstack([np.eye(3), np.ones(3)])
    clip, pixels = camera.projection(SIZE) @ camera.view @ points, skewed @ pose[:3] @ points
    found = (clip[:2] / clip[3]).T * (0.5, -0.5) * SIZE + np.divide(SIZE, 2) - 0.5
    np.testing.assert_allclose(found, (pixels[:2] / pixels[2]).T, atol=1e-4)


@pytest.mark.parametrize(
    ("intrinsics", "pose", "words"),
    [(K.T, None, "fx, skew"), (K, at(1, 2, 3).T, "transposed"), (K, at(scale=2), "scales"), (K, np.eye(3), "shape")],
)
def test_from_intrinsics_refuses(intrinsics, pose, words):
    with pytest.raises(rg.GraphError, match=words):
        rg.Camera.from_intrinsics(intrinsics, SIZE, pose)
