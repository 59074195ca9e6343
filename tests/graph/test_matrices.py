"""What the camera gives multiplies as a matrix, with PyGLM and with numpy."""

import copy
import math
import pickle

import numpy as np
import pytest
from programs import MESH, quad
from pyglm import glm

import rendergraph as rg

CAMERA = rg.Camera((1, 2, 3)).look_at((0, 0, 0))
VIEW = CAMERA.view
MODEL = np.array([[0, -1, 0, 1], [1, 0, 0, 2], [0, 0, 2, 3], [0, 0, 0, 1]], float)
PLAIN = glm.translate(glm.vec3(4, 5, 6))
GIVEN = {
    "view": VIEW,
    "projection": CAMERA.projection((4, 3)),
    "perspective": rg.perspective(1, 2, 0.1, math.inf, reverse=True),
    "orthographic": rg.orthographic(-1, 2, -3, 4, 0, 5),
    "cube view": rg.cube_views((1, 2, 3))[2],
    "jitter": rg.effects.jitter(rg.perspective(1, 2, 0.1, 9), 3, (8, 8)),
    "products": PLAIN * VIEW * PLAIN @ VIEW * MODEL,
    "product from the left": PLAIN @ VIEW,
    "arithmetic": -(2 * VIEW + PLAIN - VIEW / 2),
    "inverse": VIEW.inverse(),
    "copy": copy.copy(VIEW),
    "deep copy": copy.deepcopy(VIEW),
    "pickle": pickle.loads(pickle.dumps(VIEW)),
}


@pytest.mark.parametrize("name", GIVEN)
def test_matmul_with_any_array_is_numpys_product(name):
    matrix = GIVEN[name]
    assert isinstance(matrix, glm.mat4)
    numbers = np.array(matrix)
    squares = [MODEL.astype(dtype, order) for dtype in ("f8", "f4", "f2", "i8", "?") for order in "CF"]
    for array in (*squares, MODEL[0], np.stack([MODEL, MODEL.T]), np.arange(8).reshape(4, 2)):
        np.testing.assert_array_equal(matrix @ array, numbers @ array, strict=True)
        if array.shape[-1] == 4:
            np.testing.assert_array_equal(array @ matrix, array @ numbers, strict=True)


def test_star_with_an_array_is_the_product_or_an_error():
    numbers = np.array(VIEW)
    for array in MODEL, MODEL.astype("f4"), MODEL.T, MODEL.astype(int):
        assert np.allclose(VIEW * array * array, numbers @ array @ array, atol=1e-5)
        assert np.allclose(VIEW * array[0], numbers @ array[0], atol=1e-5)
        with pytest.raises(rg.GraphError, match=r"test_matrices.py.*Write `@`"):
            array * VIEW
    with pytest.raises(TypeError, match=r"\(2, 4, 4\)"):
        VIEW * np.stack([MODEL, MODEL])
    assert np.allclose(VIEW * np.array(2), np.float32(2) * VIEW)
    assert np.allclose(MODEL - VIEW, MODEL - numbers)


def test_products_in_place_and_with_pyglm_keep_their_values():
    numbers, star, at, array = np.array(VIEW), copy.copy(VIEW), copy.copy(VIEW), MODEL.copy()
    star *= PLAIN
    star *= MODEL
    at @= MODEL
    array @= VIEW
    assert np.allclose(star, numbers @ np.array(PLAIN) @ MODEL, atol=1e-5)
    assert np.allclose(at, numbers @ MODEL)
    assert np.allclose(array, MODEL @ numbers)
    assert np.allclose(PLAIN * VIEW, np.array(PLAIN) @ numbers)
    assert np.allclose(VIEW.inverse(), np.linalg.inv(numbers), atol=1e-5)
    assert np.allclose(VIEW * glm.vec3(1, 2, 3), 0, atol=1e-6)
    assert GIVEN["pickle"] == GIVEN["deep copy"] == VIEW == CAMERA.view


def test_a_draw_takes_it_by_the_path_for_matrices(monkeypatch):
    monkeypatch.setattr("rendergraph.graph.passes.capture", None)
    draw = rg.Graph().render_pass("scene", color="screen").draw(rg.Pipeline(MESH), quad(), bind={"model": VIEW})
    assert np.array_equal(draw["model"], VIEW)


@pytest.mark.parametrize("far", [50, math.inf])
@pytest.mark.parametrize("reverse", [False, True])
def test_perspective_may_be_reversed_and_endless(reverse, far):
    distances = np.array([0.5, 1, 7, 50, 1e6])
    points = np.stack([distances, distances, -distances, np.ones(5)])
    x, y, z, w = rg.perspective(math.pi / 2, 2, 0.5, far, reverse=reverse) @ points
    forward = (1 - 0.5 / distances) / (1 - 0.5 / far)
    assert np.allclose([x / w, y / w], [[0.5], [1]])
    assert np.allclose(z / w, 1 - forward if reverse else forward, rtol=1e-5, atol=1e-7)
