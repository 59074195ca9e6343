"""Gamma: light adds up in linear values, but pictures and screens hold sRGB.

Lighting the stored values directly makes lamps fade too fast. The cure has two halves: decode colour textures as they
are read, with `srgb=True`, and encode the result as it is written. This shader encodes by hand, to show both ways side
by side, with the corrected one on the right. An "rgba8_srgb" target does the same for any shader.
"""

from _scenery import REPEAT, place, planks

import rendergraph as rg

MODES = ["side by side", "uncorrected", "corrected"]
ROW = [(1.7, 1.4, 0.9), (2.7, -1.2, 1.1), (1.5, -4, 1.3)]  # x, z and power; mirrored to both sides
LAMPS = [(side * x, 0.9, z, power) for side in (-1, 1) for x, z, power in ROW]


def build(graph, shaders):
    graph.image("screen", "rgba8")
    graph.image("depth", "depth")

    wood = {"as_stored": rg.Texture(planks()), "decoded": rg.Texture(planks(), srgb=True), "wrapping": REPEAT}
    scene = graph.render_pass("scene", color="screen", depth="depth", bind={"lamps": LAMPS})
    floor = rg.Pipeline(shaders / "gamma/floor.hlsl")
    scene.draw(floor, rg.shapes.plane(60, repeat=15), bind={"model": place((0, 0, 0)), **wood})

    lamp, ball = rg.Pipeline(shaders / "common/lamp.hlsl"), rg.shapes.sphere(segments=16)
    for *position, _ in LAMPS:
        scene.draw(lamp, ball, bind={"model": place(position, 0.07), "tint": (1, 0.85, 0.6)})

    def update(now):
        graph["view"], graph["projection"] = now.camera.view, now.camera.projection(now.size)
        scene["corrected_from"] = now.size[0] * {1: 0.5, 2: 1.0, 3: 0.0}[now.mode]

    return update


sample = rg.Sample(build, camera=rg.Camera((0, 4, 5.5)).look_at((0, 0, -0.3)), modes=MODES)

if __name__ == "__main__":
    sample.main()
