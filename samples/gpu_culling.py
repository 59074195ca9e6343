"""The GPU decides what to draw: frustum culling into an indirect draw.

A compute pass tests each of 4,096 gems against the camera's six planes. It lists those that can be seen, and counts
them in a draw command. `indirect=` makes the draw take its arguments from that buffer, so Python never learns the
number. The buffers are transient, so each frame finds them zeroed. The map in the corner repeats the same draw from
above.
"""

import numpy as np
from _scenery import frustum_planes, place, rainbow

import rendergraph as rg

MODES = ["culled", "everything"]
SWITCHES = {"map": "show from above what is drawn"}
SIDE = 64
GEM = [("center", "f4", 3), ("radius", "f4"), ("color", "f4", 3)]
ABOVE = rg.Camera((0, 50, 0), pitch=-np.pi / 2).view


def field():
    gems = np.zeros(SIDE * SIDE, GEM)
    x, z = np.mgrid[:SIDE, :SIDE].reshape(2, -1) - (SIDE - 1) / 2
    gems["center"] = np.column_stack([x, 0.9 * np.sin(0.35 * x) * np.cos(0.3 * z), z])
    gems["radius"] = np.random.default_rng(6).uniform(0.3, 0.48, len(gems))
    gems["color"] = 0.03 + 0.9 * rainbow(np.hypot(x, z) / 22 + 0.4)
    return gems


def build(graph, shaders):
    graph.image("screen", "rgba8_srgb", clear=(0.012, 0.016, 0.035, 1))
    graph.image("depth", "depth")
    graph.image("map", "rgba8_srgb", clear=(0.002, 0.003, 0.006, 1), scale=0.3)
    graph.buffer("gems", field())
    graph.buffer("visible", nbytes=4 * SIDE * SIDE)
    graph.buffer("command", nbytes=5 * 4)

    folder, gem = shaders / "gpu_culling", rg.shapes.sphere(segments=6)
    cull = graph.compute_pass(
        "cull", folder / "cull.comp", threads=SIDE * SIDE, bind={"mesh_indices": len(gem.indices)}
    )

    faceted = rg.Pipeline(vertex=folder / "gem.vert", fragment=folder / "gem.frag", cull="back")
    scene = graph.render_pass("scene", color="screen", depth="depth", bind={"fog": 0.03})
    overhead = graph.render_pass("overhead", color="map", bind={"fog": 0.0})
    for each in (scene, overhead):
        each.draw(faceted, gem, indirect="command")
    inset = graph.fullscreen_pass("inset", folder / "inset.frag", color="screen", viewport=(0.68, 0.03, 0.3, 0.3))

    def update(now):
        turned = now.camera.view @ place((0, 0, 0), turn=0.15 * now.time)
        scene["view_projection"] = matrix = now.camera.projection(now.size) @ turned
        cull["planes"], cull["keep_all"] = frustum_planes(matrix), now.mode == 2
        half_width = 34 * now.size[0] / now.size[1]
        overhead["view_projection"] = rg.orthographic(-half_width, half_width, -34, 34, 1, 100) @ ABOVE
        inset.enabled = "map" in now.switches

    return update


CAMERA = rg.Camera((0, 4, 14), pitch=-0.3, speed=6)
sample = rg.Sample(build, camera=CAMERA, modes=MODES, switches=SWITCHES, on=["map"])

if __name__ == "__main__":
    sample.main()
