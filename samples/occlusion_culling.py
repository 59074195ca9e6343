"""Occlusion culling with a depth pyramid, and picking by a one-pixel read.

The houses are drawn first. `mipmap_pass(reduce="max")` then gives each mip of their depth the farthest of all that it
covers, at any size of the window. A compute pass looks up each of 6,000 balls in the mip where it spans two texels at
most, and lists those that are not wholly behind. Only those are drawn, as the map shows.

Each ball also writes its number. Every frame reads back the one pixel under the mouse, and that ball lights up.
"""

import numpy as np
from _scenery import rainbow

import rendergraph as rg

MODES = ["culled", "all in view", "the pyramid"]
SWITCHES = {"map": "show from above what is drawn"}
BALLS, BLOCK, BLOCKS = 6000, 6, 8
THING = [("center", "f4", 3), ("half_size", "f4", 3), ("color", "f4", 3)]
ABOVE = rg.Camera((0, 40, 0), pitch=-np.pi / 2).view


def houses():
    """One for each block of a grid of streets, and last the ground."""
    random, town = np.random.default_rng(4), np.zeros(BLOCKS**2 + 1, THING)
    x, z = BLOCK * (np.mgrid[:BLOCKS, :BLOCKS].reshape(2, -1) - (BLOCKS - 1) / 2)
    half_size = random.uniform((1.5, 0.9, 1.5), (1.9, 2.6, 1.9), (len(x), 3))
    town["center"][:-1], town["half_size"][:-1] = np.column_stack([x, half_size[:, 1], z]), half_size
    town["color"][:-1] = 0.5 + 0.3 * rainbow(random.uniform(-0.05, 0.2, len(x)))
    town[-1] = (0, -0.5, 0), (90, 0.5, 90), (0.1, 0.105, 0.12)
    return town


def balls():
    """They hover in the streets."""
    random, crowd = np.random.default_rng(5), np.zeros(BALLS, THING)
    along = random.uniform(-1, 1, BALLS) * BLOCK * BLOCKS / 2
    across = BLOCK * (random.integers(1, BLOCKS, BALLS) - BLOCKS / 2) + random.uniform(-0.9, 0.9, BALLS)
    x, z = np.where(random.random(BALLS) < 0.5, (along, across), (across, along))
    crowd["center"] = np.column_stack([x, random.uniform(0.15, 0.7, BALLS), z])
    crowd["half_size"] = random.uniform(0.07, 0.15, (BALLS, 1))
    crowd["color"] = 0.03 + 0.9 * rainbow(np.hypot(x, z) / 16 + random.uniform(0, 0.15, BALLS))
    return crowd


def build(graph, shaders):
    graph.image("screen", "rgba8_srgb")
    graph.image("numbers", "r32ui")
    graph.image("depth", "depth", mips=True)
    graph.image("map", "rgba8_srgb", scale=0.3)
    graph.image("map_depth", "depth", like="map")
    graph.buffer("balls", balls())
    graph.buffer("visible", nbytes=4 * BALLS)
    graph.buffer("command", nbytes=5 * 4)

    folder, town, cube, sphere = (
        shaders / "occlusion_culling",
        houses(),
        rg.shapes.cube(2),
        rg.shapes.sphere(segments=12),
    )
    house, ball = rg.Pipeline(folder / "house.hlsl", cull="back"), rg.Pipeline(folder / "ball.hlsl", cull="back")
    graph["houses"] = town

    graph.fullscreen_pass("sky", shaders / "common/sky.hlsl", color="screen")
    graph.render_pass("houses", color="screen", depth="depth").draw(house, cube, instances=len(town))
    graph.mipmap_pass("pyramid", "depth", reduce="max")
    cull = graph.compute_pass("cull", folder / "cull.hlsl", threads=BALLS, bind={"mesh_indices": len(sphere.indices)})
    show = graph.fullscreen_pass("show", folder / "show.hlsl", color=graph.image("levels", "rgba8_srgb"))
    crowd = graph.render_pass("balls", color=["screen", "numbers"], depth="depth", bind={"enlarged": 1})
    crowd.draw(ball, sphere, indirect="command")
    cover = graph.copy_pass("cover", "levels", "screen")

    overhead = graph.render_pass("overhead", color={0: "map"}, depth="map_depth", bind={"view": ABOVE, "enlarged": 2.5})
    overhead.draw(house, cube, instances=len(town))
    overhead.draw(ball, sphere, indirect="command")
    inset = graph.fullscreen_pass("inset", folder / "inset.hlsl", color="screen", viewport=(0.68, 0.03, 0.3, 0.3))

    def update(now):
        graph["view"], graph["projection"] = now.camera.view, now.camera.projection(now.size)
        graph["picked"] = next((pixel.item() for pixel in now.results.values()), 0)
        cull["occludes"], cover.enabled, show["near"] = now.mode != 2, now.mode == 3, now.camera.near
        half_width = 25 * now.size[0] / now.size[1]
        overhead["projection"] = rg.orthographic(-half_width, half_width, -25, 25, 1, 100)
        inset.enabled = "map" in now.switches

    return update


def under_mouse(now):
    """Another rectangle in every frame costs no planning. Its pixel arrives in `now.results` a frame or two later."""
    return [rg.View("numbers", rect=(*now.mouse, 1, 1))] if now.mouse else []


CAMERA = rg.Camera((0.4, 2.1, 19.5), speed=5).look_at((-2.2, 0.6, 10))
sample = rg.Sample(build, camera=CAMERA, modes=MODES, switches=SWITCHES, on=["map"], read=under_mouse)

if __name__ == "__main__":
    sample.main()
