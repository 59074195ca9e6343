"""A glowing object does not block a light inside it, wherever skins and morphs take it."""

import numpy as np
import pytest
from rays.caster import needs
from scene.drawing import QUAD, at, drawing, pixel

import rendergraph as rg

GLOWING = rg.Material((0, 0, 0), emissive=(1, 1, 1))
BALL = rg.shapes.sphere(0.2)
POINTS = BALL.attributes["position"]


def morphed(scene):
    node = scene.add([rg.Primitive(BALL, GLOWING, targets={"position": [np.tile((0, 0, 1.0), (len(POINTS), 1))]})])
    node.transform = at(z=2)
    return lambda z: setattr(node, "weights", [z])


def skinned(scene):
    """The second joint moves it, since a skinned object's matrix already follows the first."""
    root, tip = scene.add(), scene.add()
    influence = {
        "joints": np.tile((1, 0, 0, 0), (len(POINTS), 1)),
        "weights": np.tile((1.0, 0, 0, 0), (len(POINTS), 1)),
    }
    node = scene.add(rg.Mesh(BALL.indices, position=np.add(POINTS, (0, 0, 2)), **influence), GLOWING)
    node.skin = rg.Skin((root.index, tip.index), [np.eye(4)] * 2)
    return lambda z: setattr(tip, "transform", at(z=z))


@pytest.mark.parametrize("method", ["raster", "paths"])
@pytest.mark.parametrize("add_bulb", [morphed, skinned])
def test_a_deformed_bulb_is_where_it_is_drawn(device, add_bulb, method):
    if method == "paths":
        needs(device, "ray_pipelines")
    scene = rg.Scene()
    scene.add(QUAD, rg.Material((1, 1, 1)), at(z=-4, scale=9))
    scene.add([rg.Primitive(QUAD, targets={"position": np.zeros((1, 4, 3))})], transform=at(99))  # so it is not first
    move, lamp = add_bulb(scene), scene.add(light=rg.Light("point", intensity=100))
    with drawing(device, scene, method=method) as shots:
        shots.view.bounces = 1
        for bulb_z, lamp_z, is_lit in (0, 0, True), (1, 1, True), (-1, -1, True), (-1, 0, False):
            move(bulb_z)
            lamp.transform = at(z=2 + lamp_z)
            light = shots()[pixel(0, 0, -4)][1]
            assert light > 0.5 if is_lit else light < 0.01
