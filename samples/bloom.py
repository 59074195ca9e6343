"""Bloom: blur what is brighter than white, and add it back, so that lights glow.

The scene writes two images at once: all the light, and the part above 1. That part is blurred across and down a few
times at a quarter of the size. Each blur has an image of its own, and the graph lets them share memory, so there is no
ping-pong to manage. The last mode uses `rg.effects.bloom`, whose chain of mips gives a tight glow and a wide one.
"""

import numpy as np
from _scenery import place, thing, tiles

import rendergraph as rg

MODES = ["bloom", "no bloom", "the glow alone", "rg.effects.bloom"]
RINGS = [((-2.1, 1, 0), (9, 0.5, 1.6)), ((0, 1, -0.4), (0.4, 4, 9)), ((2.1, 1, 0), (9, 3.4, 0.4))]


def build(graph, shaders):
    graph.image("screen", "rgba8_srgb")
    graph.image("light", "rgba16f")
    graph.image("bright", "rgba16f")
    graph.image("depth", "depth")

    lit, lamps = rg.Pipeline(shaders / "bloom/scene.hlsl"), [{"position": at, "color": color} for at, color in RINGS]
    scene = graph.render_pass("scene", color=["light", "bright"], depth="depth", bind={"lamps": lamps, "glows": False})
    scene.draw(lit, rg.shapes.plane(60, repeat=30), bind=thing(place((0, 0, 0)), (0.3, 0.3, 0.3), tiles()))
    for x, z in [(-1.2, 1.3), (1.1, 1.1), (3.4, -1.2), (-3.5, -1)]:
        scene.draw(lit, rg.shapes.sphere(0.35), bind=thing(place((x, 0.35, z))))
    torus = rg.shapes.torus(0.8, 0.035, segments=64)
    rings = [scene.draw(lit, torus, bind=thing(place(at), color) | {"glows": True}) for at, color in RINGS]

    glow = graph.image("small", "rgba16f", scale=0.25)
    graph.copy_pass("halve", "bright", graph.image("half", "rgba16f", scale=0.5))
    graph.copy_pass("halve again", "half", glow)
    for step, axis in enumerate([(1, 0), (0, 1)] * 3):
        source, glow = glow, graph.image(f"blur {step}", "rgba16f", scale=0.25)
        graph.fullscreen_pass(glow, shaders / "bloom/blur.hlsl", color=glow, bind={"source": source, "axis": axis})
    ready_made = rg.effects.bloom(graph, "light", threshold=1, strength=0.7)
    combine = graph.fullscreen_pass("combine", shaders / "bloom/combine.hlsl", color="screen")

    def update(now):
        graph["view"], graph["projection"] = now.camera.view, now.camera.projection(now.size)
        for number, (ring, (at, _)) in enumerate(zip(rings, RINGS, strict=True)):
            turn = 0.7 * np.sin(0.5 * now.time + 2 * number)
            ring["model"] = place(at, turn=turn) @ place((0, 0, 0), turn=np.pi / 2, axis=(1, 0, 0))
        combine["picture"] = ready_made if now.mode == 4 else "light"
        combine["glow"] = glow if now.mode in (1, 3) else "light"  # blurs that nothing reads are culled
        combine["shares"] = {1: (1, 0.7), 3: (0, 0.7)}.get(now.mode, (1, 0))

    return update


sample = rg.Sample(build, camera=rg.Camera((0.6, 1.7, 5.4)).look_at((0, 0.75, 0)), modes=MODES)

if __name__ == "__main__":
    sample.main()
