"""With space="opengl", the matrices are those that OpenGL programs make with GLM."""

import math

import numpy as np
import pytest
from opengl.scenes import CUBE_VIEWS
from pyglm import glm

import rendergraph as rg


def assert_same(one, other):
    np.testing.assert_allclose(np.array(one), np.array(other), atol=1e-6)


def test_projections():
    assert_same(rg.perspective(1, 1.5, 0.5, 20, space="opengl"), glm.perspective(1, 1.5, 0.5, 20))
    assert_same(rg.perspective(1, 1.5, 0.5, math.inf, space="opengl"), glm.infinitePerspective(1, 1.5, 0.5))
    assert_same(rg.perspective(1, 1.5, 0.5, 20, reverse=True, space="opengl"), glm.perspective(1, 1.5, 20, 0.5))
    assert_same(rg.orthographic(-1, 2, -3, 4, 5, 7, space="opengl"), glm.ortho(-1, 2, -3, 4, 5, 7))
    assert_same(rg.Camera(fov_y=1, space="opengl").projection((3, 2)), glm.perspective(1, 1.5, 0.1, 100))


def test_cube_views():
    for view, expected in zip(rg.cube_views((1, 2, 3), space="opengl"), CUBE_VIEWS, strict=True):
        assert_same(view, expected * glm.translate(-glm.vec3(1, 2, 3)))


def test_another_space_is_refused():
    with pytest.raises(rg.Error, match=r'Camera: space.*"opengl"'):
        rg.Camera(space="gl")
