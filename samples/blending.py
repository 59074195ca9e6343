"""Transparency: grass that is cut out, and glass that is blended.

Grass is either there or not, so its shader discards the gaps and the depth test does the rest. Glass is mixed with what
is behind it, so that has to be drawn first: solid things, then the panes from far to near. Out of order, a near pane's
depth hides the ones behind it. Multiplying gives the same product in any order, if the panes leave depth alone.
"""

import numpy as np
from _scenery import PALETTE, grass, place, thing, tiles
from pyglm import glm

import rendergraph as rg

MODES = ["far to near", "near to far", "multiplied"]
PANES = [(glm.vec3(0.85 * n - 1.7, 0.8, 1.2 - 0.7 * n), color) for n, color in enumerate(PALETTE)]


def upright(position, size):
    return place(position, size, glm.half_pi(), (1, 0, 0))


def build(graph, shaders):
    graph.image("screen", "rgba8_srgb")
    graph.image("depth", "depth")
    graph.fullscreen_pass("sky", shaders / "common/sky.hlsl", color="screen")

    square, cutout = rg.shapes.plane(), rg.Pipeline(shaders / "blending/cutout.hlsl")
    solid = graph.render_pass("solid", color="screen", depth="depth", bind={"albedo": rg.Texture(grass(), srgb=True)})
    floor = thing(place((0, 0, 0)), (0.75, 0.75, 0.75), tiles())
    solid.draw(rg.Pipeline(shaders / "common/sunlit.hlsl"), rg.shapes.plane(160, repeat=80), bind=floor)
    for x, z, size in np.random.default_rng(5).uniform((-7, -9, 0.6), (7, 1.5, 1.1), (60, 3)):
        solid.draw(cutout, square, bind={"model": upright((x, size / 2, z), size)})

    mixing = rg.Pipeline(shaders / "blending/glass.hlsl", blend="alpha")
    staining = rg.Pipeline(shaders / "blending/glass.hlsl", blend="multiply", depth_write=False)
    glass = graph.render_pass("glass", color="screen", depth="depth")

    def update(now):
        view = now.camera.view
        graph["view"], graph["projection"] = view, now.camera.projection(now.size)
        # The camera looks down -z. Filling a pass again with the same kinds of draw records no new commands.
        glass.clear_draws()
        pipeline = staining if now.mode == 3 else mixing
        for position, color in sorted(PANES, key=lambda pane: (view @ pane[0]).z, reverse=now.mode == 2):
            glass.draw(pipeline, square, bind={"model": upright(position, 1.6), "tint": color})

    return update


sample = rg.Sample(build, camera=rg.Camera((-0.7, 1.25, 4.3)).look_at((-0.6, 0.75, 0)), modes=MODES)

if __name__ == "__main__":
    sample.main()
