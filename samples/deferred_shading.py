"""Deferred shading: store the surfaces first, then light each pixel once.

The geometry pass has three colour targets, the G-buffer. The lighting pass declares subpass inputs of the same names,
and runs its 64 lamps only on what ended up visible, however much was drawn over. The bulbs are then drawn in the
ordinary way, tested against the depth that the geometry pass left.
"""

import itertools

import numpy as np
from _scenery import PALETTE, place, rainbow, thing, tiles

import rendergraph as rg

MODES = ["lit", "positions", "normals", "colours"]
G_BUFFER = {"g_position": "rgba32f", "g_normal": "rgba16f", "g_albedo": "rgba8_srgb"}
LAMP = [("position", "f4", 3), ("reach", "f4"), ("color", "f4", 3)]


def lamps_at(time, count=64):
    """Lamps that circle on a sunflower's spiral."""
    lamps, n = np.zeros(count, LAMP), np.arange(count)
    radius, angle = 0.9 * np.sqrt(n + 0.5), 2.4 * n + 0.15 * time * (-1) ** n
    lamps["position"] = np.column_stack([radius * np.cos(angle), 0.7 + 0.25 * np.sin(time + n), radius * np.sin(angle)])
    lamps["reach"], lamps["color"] = 2.4, rainbow(0.75 + 0.3 * np.sin(1.7 * n))
    return lamps


def build(graph, shaders):
    graph.image("screen", "rgba8_srgb")
    graph.image("depth", "depth")
    for name, format in G_BUFFER.items():
        graph.image(name, format)

    folder = shaders / "deferred_shading"
    store = rg.Pipeline(folder / "geometry.hlsl", cull="back")
    geometry = graph.render_pass("geometry", color=list(G_BUFFER), depth="depth")
    geometry.draw(store, rg.shapes.plane(40, repeat=12.5), bind=thing(place((0, 0, 0)), (0.6, 0.6, 0.6), tiles()))
    shapes = [
        (rg.shapes.sphere(0.4, segments=32), 0.4),
        (rg.shapes.torus(0.38, 0.17, segments=32), 0.17),
        (rg.shapes.cube(0.6), 0.3),
    ]
    for n, (x, z) in enumerate(itertools.product(np.linspace(-4.8, 4.8, 7), repeat=2)):
        mesh, height = shapes[n % 3]
        geometry.draw(store, mesh, bind=thing(place((x, height, z), turn=n), 0.55 + 0.4 * np.array(PALETTE[n % 5])))

    lighting = graph.fullscreen_pass("lighting", folder / "lighting.hlsl", color="screen")
    bulbs = graph.render_pass("bulbs", color="screen", depth="depth")
    bulbs.draw(rg.Pipeline(folder / "bulbs.hlsl"), rg.shapes.sphere(0.045, segments=12), instances=len(lamps_at(0)))

    def update(now):
        graph["view"], graph["projection"] = now.camera.view, now.camera.projection(now.size)
        graph["lamps"] = lamps_at(now.time)
        lighting["mode"], bulbs.enabled = now.mode, now.mode == 1

    return update


sample = rg.Sample(build, camera=rg.Camera((3, 4, 6)).look_at((0.4, -0.4, 0.9)), modes=MODES)

if __name__ == "__main__":
    sample.main()
