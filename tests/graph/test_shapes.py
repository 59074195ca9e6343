import math

import numpy as np
import pytest

import rendergraph as rg

# Each with its area and volume.
SHAPES = {
    "cube": (lambda: rg.shapes.cube(2), 24, 8),
    "plane": (lambda: rg.shapes.plane(3, repeat=2, segments=4), 9, 0),
    "sphere": (lambda: rg.shapes.sphere(2), 16 * math.pi, 32 * math.pi / 3),
    "torus": (lambda: rg.shapes.torus(2, 0.5), 4 * math.pi**2, math.pi**2),
}


@pytest.mark.parametrize("name", SHAPES)
def test_a_shape_has_its_measures_and_faces_outwards(name):
    make, area, volume = SHAPES[name]
    mesh = make()
    triangles = mesh.indices.reshape(-1, 3)
    a, b, c = mesh.attributes["position"][triangles.T]
    facing = np.cross(b - a, c - a)
    doubled_areas = np.linalg.norm(facing, axis=1)
    assert doubled_areas.sum() / 2 == pytest.approx(area, rel=0.01)
    assert np.vecdot(a, facing).sum() / 6 == pytest.approx(volume, rel=0.02)  # negative if wound clockwise
    assert doubled_areas.min() > 1e-4
    agreement = np.vecdot(mesh.attributes["normal"][triangles.T], facing / doubled_areas[:, None])
    assert agreement.min() > 0.98 and agreement.max() < 1.0001


@pytest.mark.parametrize("name", SHAPES)
def test_the_picture_is_not_mirrored_and_tangents_follow_it(name):
    mesh = SHAPES[name][0]()
    position, normal, uv, tangent = (
        mesh.attributes[key][mesh.indices.reshape(-1, 3)] for key in ("position", "normal", "texcoord", "tangent")
    )
    slopes = np.linalg.solve(uv[:, 1:] - uv[:, :1], position[:, 1:] - position[:, :1])
    right, down = (slopes / np.linalg.norm(slopes, axis=2, keepdims=True)).swapaxes(0, 1)
    up = np.cross(normal[:, 0], tangent[:, 0, :3])
    assert (tangent[..., 3] == 1).all()
    assert np.vecdot(tangent[:, 0, :3], right).min() > 0.98
    assert np.vecdot(up, down).max() < -0.98


def test_the_pictures_top_left_is_where_the_docs_say():
    def corners(mesh):
        return mesh.attributes["position"][(mesh.attributes["texcoord"] == 0).all(axis=1)].tolist()

    assert corners(rg.shapes.plane(2)) == [[-1, 0, -1]]
    assert [-1, 1, 1] in corners(rg.shapes.cube(2))
    assert corners(rg.shapes.sphere()) == [[0, 1, 0]]
    assert rg.shapes.plane(repeat=3).attributes["texcoord"].max() == 3


@pytest.mark.parametrize(
    ("mistake", "name"),
    [
        (lambda: rg.shapes.cube(-1), "size"),
        (lambda: rg.shapes.cube((1, 2, 3)), "size"),
        (lambda: rg.shapes.torus(tube=math.nan), "tube"),
        (lambda: rg.shapes.sphere(segments=2), "segments"),
        (lambda: rg.shapes.plane(segments=10**9), "segments"),
    ],
)
def test_impossible_arguments_are_errors(mistake, name):
    with pytest.raises(rg.GraphError, match=name):
        mistake()
