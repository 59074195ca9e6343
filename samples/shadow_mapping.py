"""Shadows from the sun: draw depth as the light sees it, then compare.

The first pass has no colour target and no pixel shader. The second projects each point as the first did, and a
comparison sampler tells it whether the map holds something nearer. A surface would shadow itself in stripes, because
the map has only one depth for a whole texel; `depth_bias` pushes the map back by enough to stop that.
"""

import math

from _scenery import AMBER, BLUE, CORAL, TEAL, place, thing, tiles
from pyglm import glm

import rendergraph as rg

MODES = ["soft edges", "one comparison", "no bias", "the shadow map"]
STONE = (0.8, 0.42, 0.25)


def to_sun(time):
    bearing = 2.45 + 0.15 * time
    return glm.normalize(glm.vec3(math.cos(bearing), 0.75, math.sin(bearing)))


def objects():
    cube, ball, upright = rg.shapes.cube(), rg.shapes.sphere(), place((0, 0, 0), turn=math.pi / 2, axis=(1, 0, 0))
    yield rg.shapes.plane(160, repeat=50, segments=8), thing(place((0, 0, 0)), (1.25, 1.2, 1.1), tiles())
    yield ball, thing(place((-0.9, 0.6, 2.7), 0.6), CORAL)
    yield cube, thing(place((2.3, 0.5, 1.9), turn=0.6), TEAL)
    yield ball, thing(place((2.3, 1.35, 1.9), 0.35), BLUE)
    yield rg.shapes.torus(0.9, 0.2), thing(place((0.3, 1.1, 0.2), turn=-0.35) @ upright, AMBER)
    yield cube, thing(place((-3.2, 2.5, -1), (0.6, 0.25, 5.2)), STONE)
    for z in (-3.1, -1.7, -0.3, 1.1):
        yield cube, thing(place((-3.2, 1.2, z), (0.35, 2.4, 0.35)), STONE)


def build(graph, shaders):
    graph.image("screen", "rgba8_srgb")
    graph.image("depth", "depth")
    graph.image("shadow_map", "depth", size=(1024, 1024))

    folder = shaders / "shadow_mapping"
    biased, unbiased = rg.Pipeline(folder / "depth.hlsl", depth_bias=(2, 3.5)), rg.Pipeline(folder / "depth.hlsl")
    lit, nearer = rg.Pipeline(folder / "lit.hlsl"), rg.Sampler("linear", "border", compare="less_equal")

    shadows = graph.render_pass("shadows", depth="shadow_map")
    graph.fullscreen_pass("sky", shaders / "common/sky.hlsl", color="screen")
    scene = graph.render_pass("scene", color="screen", depth="depth", bind={"nearer": nearer})
    show = graph.fullscreen_pass("show", folder / "show.hlsl", color="screen")

    casters = []
    for mesh, values in objects():
        casters.append(shadows.draw(biased, mesh, bind={"model": values["model"]}))
        scene.draw(lit, mesh, bind=values)

    def update(now):
        graph["view"], graph["projection"] = now.camera.view, now.camera.projection(now.size)
        sun = scene["to_sun"] = to_sun(now.time)
        graph["sun_space"] = rg.orthographic(-6, 6, -6, 6, 0, 24) @ glm.lookAt(10 * sun, glm.vec3(0), glm.vec3(0, 1, 0))
        scene["spread"] = 1 if now.mode == 1 else 0
        show.enabled = now.mode == 4
        for caster in casters:
            caster.pipeline = unbiased if now.mode == 3 else biased

    return update


sample = rg.Sample(build, camera=rg.Camera((2.6, 5.2, 7)).look_at((-0.1, 0.4, 0.2)), modes=MODES)

if __name__ == "__main__":
    sample.main()
