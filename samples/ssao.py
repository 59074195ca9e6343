"""Screen-space ambient occlusion: darken creases and contacts, from the picture's own positions and normals.

Around each pixel's point, a few probes are scattered over the half ball above the surface. A probe that lies behind
what the camera sees there is inside something, and the share of such probes is the occlusion. Each pixel of a 4x4 tile
turns the probes another way, and a 4x4 blur removes that pattern.

`rg.effects.ssao` is a ready-made version that needs only a depth image.
"""

import numpy as np
from _scenery import AMBER, CORAL, TEAL, place, thing

import rendergraph as rg

MODES = ["with occlusion", "without", "occlusion before the blur", "occlusion after the blur"]
RADIUS = 0.6


def probes(count=32):
    """Points in the upper half of the unit ball: on a spiral, so as to be even, and most of them near the centre."""
    index = np.arange(count) + 0.5
    sideways, angle = np.sqrt(0.95 * index / count), 2.4 * index
    directions = np.column_stack([sideways * np.cos(angle), sideways * np.sin(angle), np.sqrt(1 - sideways**2)])
    return directions * (0.1 + 0.9 * (0.755 * index[:, None] % 1) ** 2)


def build(graph, shaders):
    graph.image("screen", "rgba8_srgb")
    graph.image("colors", "rgba8_srgb", clear=(0.8, 0.8, 0.8, 1))
    graph.image("positions", "rgba32f", clear=(0, 0, -1000, 0))
    graph.image("normals", "rgba16f", clear=(0, 0, 1, 0))
    graph.image("depth", "depth")

    surfaces, cube, ball = rg.Pipeline(shaders / "ssao/gbuffer.hlsl"), rg.shapes.cube(), rg.shapes.sphere()
    scene = graph.render_pass("G-buffer", color=["colors", "positions", "normals"], depth="depth")
    scene.draw(surfaces, cube, bind=thing(place((7, 5, 7.5), (20, 10, 20))))  # the room, from inside
    for step in range(5):
        size = 2.6 - 0.45 * step
        scene.draw(
            surfaces, cube, bind=thing(place((size / 2 - 3, 0.15 + 0.3 * step, size / 2 - 2.5), (size, 0.3, size)))
        )
    scene.draw(surfaces, cube, bind=thing(place((1.1, 0.5, -1.7), turn=0.4), TEAL))
    scene.draw(surfaces, rg.shapes.torus(0.5, 0.2), bind=thing(place((-1.5, 0.2, 1.1)), AMBER))
    scene.draw(surfaces, ball, bind=thing(place((0.4, 0.55, 0), 0.55), CORAL))
    for x, y, z in [(1.5, 0.25, -0.3), (2, 0.25, -0.3), (1.75, 0.25, 0.13), (1.75, 0.66, -0.16)]:
        scene.draw(surfaces, ball, bind=thing(place((x, y, z), 0.25)))

    graph.image("noisy", "r8")
    graph.image("occlusion", "r8", clear=1)
    graph.fullscreen_pass(
        "probe", shaders / "ssao/probe.hlsl", color="noisy", bind={"probes": probes(), "radius": RADIUS}
    )
    blur = graph.fullscreen_pass("blur", shaders / "ssao/blur.hlsl", color="occlusion")
    light = graph.fullscreen_pass("light", shaders / "ssao/light.hlsl", color="screen")

    def update(now):
        graph["view"], graph["projection"] = now.camera.view, now.camera.projection(now.size)
        blur.enabled = now.mode != 2  # its image then holds the clear value, and the probes are culled
        light["occlusion"], light["plain"] = "noisy" if now.mode == 3 else "occlusion", now.mode > 2

    return update


sample = rg.Sample(build, camera=rg.Camera((2.6, 2.7, 4.2), fov_y=0.65).look_at((-0.4, 0.4, -0.6)), modes=MODES)

if __name__ == "__main__":
    sample.main()
