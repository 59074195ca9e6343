"""What a track leaves alone of a node's transform."""

import itertools
import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scene.builder import moved
from scipy.spatial.transform import Rotation

import rendergraph as rg

TURN, OTHER_TURN = Rotation.from_rotvec((0.3, 0.5, -0.6)), Rotation.from_rotvec((2, -1, 1.5))
SCALES = list(itertools.product((-2, 0, 3), (-1, 0, 0.5), (-4, 0, 1)))


def turned(rotation):
    matrix = np.eye(4)
    matrix[:3, :3] = rotation.as_matrix()
    return matrix


SHEARED = moved(1, 2, 3, scale=(2, 1, 1)) @ turned(TURN)


def animated(matrix, **values):
    scene = rg.Scene()
    scene.add(transform=matrix)
    return scene.pose(0, rg.Animation([rg.Track(0, name, [0], [value]) for name, value in values.items()])).world[0]


def test_a_translation_track_changes_nothing_else():
    for matrix in (SHEARED, *(turned(OTHER_TURN) @ moved(scale=scale) for scale in SCALES)):
        assert_array_equal(animated(matrix, translation=(7, 8, 9))[:3], np.column_stack([matrix[:3, :3], (7, 8, 9)]))


@pytest.mark.parametrize("scale", [(-2, 1, 3), (2, -1, 3), (2, 1, -3), (2, 0, 3), (0, 1, 3), (2, 1, 3)])
@pytest.mark.parametrize("turn", [Rotation.identity(), TURN], ids=["upright", "turned"])
def test_a_mirrored_or_flat_matrix_keeps_its_other_parts(turn, scale):
    matrix = moved(1, 2, 3) @ turned(turn) @ moved(scale=scale)
    want = moved(1, 2, 3) @ turned(OTHER_TURN) @ moved(scale=scale)
    assert_allclose(animated(matrix, rotation=OTHER_TURN.as_quat()), want, atol=1e-12)
    want = moved(1, 2, 3) @ turned(turn) @ moved(scale=(4, -5, 6))
    assert_allclose(animated(matrix, scale=(4, -5, 6)), want, atol=1e-12)


def test_a_line_or_a_point_grows_with_the_least_turn():
    turn = turned(Rotation.from_rotvec((0, 0.6, 0.8)))  # about an axis at right angles to the line
    assert_allclose(animated(turn @ moved(scale=(2, 0, 0)), scale=(1, 1, 1)), turn, atol=1e-6)
    assert_allclose(animated(moved(5, scale=0), scale=(1, 1, 1)), moved(5), atol=1e-12)


def test_a_shear_is_kept():
    axes = SHEARED[:3, :3]
    assert_allclose(animated(SHEARED, scale=np.linalg.norm(axes, axis=0)), SHEARED, atol=1e-12)
    got = animated(SHEARED, rotation=OTHER_TURN.as_quat())[:3, :3]
    assert_allclose(got.T @ got, axes.T @ axes, atol=1e-12)  # the same lengths and angles
    assert_allclose(got, OTHER_TURN.as_matrix() @ animated(SHEARED, rotation=(0, 0, 0, 1))[:3, :3], atol=1e-12)


@pytest.mark.parametrize("paths", [c for n in (1, 2, 3) for c in itertools.combinations("trs", n)], ids="".join)
def test_a_gltf_node_follows_the_specification_whatever_its_scale(gltf, paths):
    keys = {"translation": (7, 8, 9), "rotation": TURN.as_quat(), "scale": (-1, 0, -2)}
    tracks = {name: value for name, value in keys.items() if name[0] in paths}
    want = []
    for scale in SCALES:
        own = {"translation": [1, 2, 3], "rotation": OTHER_TURN.as_quat().tolist(), "scale": scale}
        node = gltf.add("nodes", **own)
        for name, value in tracks.items():
            gltf.animate(node, name, [0], [value])
        offset, turn, size = (own | tracks).values()
        want.append(moved(*offset) @ turned(Rotation.from_quat(turn)) @ moved(scale=size))
    scene = gltf.scene()
    copy = pickle.loads(pickle.dumps(scene))
    copy.add()
    for each in (scene, copy):
        assert_allclose(each.pose(0).world[: len(want)], want, atol=1e-6)
