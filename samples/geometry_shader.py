"""Geometry shaders: a stage that sees a whole primitive, and emits others.

A file with a `gs_main` gets that stage between its vertex and pixel shaders. Here one moves each triangle along its
own normal, one turns vertices into lines to show their normals, and one builds a house on each point. Not every device
has the stage: Apple's do not, and there the library raises an error that says so.
"""

import math

import numpy as np
from _scenery import PALETTE, TEAL, place, thing

import rendergraph as rg

MODES = ["exploded", "normals", "houses from points"]
STREET = rg.Mesh(position=np.float32([(x, -0.4, 0) for x in np.linspace(-2.2, 2.2, 5)]), color=np.float32(PALETTE))


def build(graph, shaders):
    graph.image("screen", "rgba8_srgb")
    graph.image("depth", "depth")
    graph.fullscreen_pass("backdrop", shaders / "common/studio.hlsl", color="screen")

    folder, ring = shaders / "geometry_shader", rg.shapes.torus(1.2, 0.5, segments=36)
    exploded, normals, houses = passes = [graph.render_pass(name, color="screen", depth="depth") for name in MODES]
    exploded.draw(rg.Pipeline(folder / "explode.hlsl"), ring)

    solid = normals.draw(rg.Pipeline(shaders / "common/sunlit.hlsl"), ring, bind=thing(place((0, 0, 0)), TEAL))
    vertices = rg.Mesh(**ring.attributes)  # without indices, so that each comes once
    normals.draw(rg.Pipeline(folder / "normals.hlsl", topology="points"), vertices)

    houses.draw(rg.Pipeline(folder / "houses.hlsl", topology="points"), STREET)

    def update(now):
        graph["view"], graph["projection"] = now.camera.view, now.camera.projection(now.size)
        graph["model"] = solid["model"] = place((0, 0, 0), turn=0.6 + 0.25 * now.time, axis=(1, 0.2, 0.4))
        exploded["burst"] = 0.14 + 0.14 * math.sin(now.time)
        for mode, each in enumerate(passes, 1):
            each.enabled = mode == now.mode

    return update


sample = rg.Sample(build, camera=rg.Camera((0, 0, 5.6)), modes=MODES)

if __name__ == "__main__":
    sample.main()
