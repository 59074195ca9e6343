"""Fog that the sun shines through: a volume whose cells fill the camera's view.

`slices=` makes an image a volume, and its width and height still follow the window. One compute pass finds how thick
the fog is in each cell and, from the shadow map, how much light it sends to the eye. A second walks along each ray and
sums the cells. Any surface then needs one sample of that volume to know all the fog in front of it.
"""

import math

from _scenery import AMBER, CORAL, TEAL, place, thing, tiles
from pyglm import glm

import rendergraph as rg

MODES = ["fog", "fog without shadows", "no fog", "the fog alone"]
SLICES = 64
STONE = (0.62, 0.52, 0.44)
PILLARS = [(x, -4.0) for x in range(-10, 11, 2)]


def to_sun(time):
    bearing = -1.95 + 0.3 * math.sin(0.25 * time)
    return glm.normalize(glm.vec3(math.cos(bearing), 0.45, math.sin(bearing)))


def objects():
    cube, ball = rg.shapes.cube(), rg.shapes.sphere()
    yield rg.shapes.plane(160, repeat=50, segments=8), thing(place((0, 0, 0)), (0.7, 0.66, 0.6), tiles())
    yield cube, thing(place((0, 6.5, -4), (21.4, 4, 0.9)), STONE)
    for x, z in PILLARS:
        yield cube, thing(place((x, 2.25, z), (1.1, 4.5, 0.7)), STONE)
    yield ball, thing(place((-1.6, 0.7, 1.2), 0.7), CORAL)
    yield cube, thing(place((2.4, 0.5, 0.4), turn=0.6), TEAL)
    yield ball, thing(place((2.4, 1.4, 0.4), 0.4), AMBER)


def build(graph, shaders):
    graph.image("screen", "rgba8_srgb")
    graph.image("lit", "rgba16f")
    graph.image("depth", "depth")
    graph.image("shadow_map", "depth", size=(1024, 1024))
    graph.image("cells", "rgba16f", scale=1 / 6, slices=SLICES)
    graph.image("fog", "rgba16f", like="cells", slices=SLICES)
    graph["nearer"] = rg.Sampler("linear", "border", compare="less_equal")

    folder = shaders / "volumetric_fog"
    shadows = graph.render_pass("shadows", depth="shadow_map")
    scene = graph.render_pass("scene", color="lit", depth="depth")
    caster, lit = rg.Pipeline(folder / "depth.hlsl", depth_bias=(2, 3.5)), rg.Pipeline(folder / "lit.hlsl")
    for mesh, values in objects():
        shadows.draw(caster, mesh, bind={"model": values["model"]})
        scene.draw(lit, mesh, bind=values)

    light = graph.compute_pass("light cells", folder / "cells.hlsl", threads="cells")
    graph.compute_pass("sum along rays", folder / "sum.hlsl", threads=rg.View("fog", layer=0))
    compose = graph.fullscreen_pass("compose", folder / "compose.hlsl", color="screen")

    def update(now):
        graph["view"], graph["projection"] = now.camera.view, now.camera.projection(now.size)
        sun = graph["to_sun"] = to_sun(now.time)
        graph["sun_space"] = rg.orthographic(-16, 16, -12, 12, 0, 50) @ glm.lookAt(
            20 * sun, glm.vec3(0), glm.vec3(0, 1, 0)
        )
        light["density"], light["shadowed"] = now.sliders["density"] * (now.mode != 3), now.mode != 2
        compose["surfaces"] = now.mode != 4

    return update


CAMERA = rg.Camera((4.5, 1.7, 8)).look_at((0, 2.1, -3))
sample = rg.Sample(build, camera=CAMERA, modes=MODES, sliders={"density": (0, 0.06, 0.3)})

if __name__ == "__main__":
    sample.main()
