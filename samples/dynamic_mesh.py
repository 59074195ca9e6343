"""A mesh that numpy changes in every frame.

`mesh.update(...)` replaces some attributes and keeps the rest. It copies the arrays at once and never waits: frames
that are still on the GPU keep the vertices that they were given. There is no buffer to map, orphan or double.
"""

import numpy as np

import rendergraph as rg

MODES = ["surface", "wireframe"]
SEGMENTS, WIDTH = 80, 6.0
DROPS = [(-1.1, 0.5), (1.3, -0.7)]


def height(x, z, time):
    """Rings that spread from two points, and cross."""
    distances = (np.sqrt((x - drop_x) ** 2 + (z - drop_z) ** 2 + 0.02) for drop_x, drop_z in DROPS)
    return sum(0.3 * np.cos(6 * distance - 3 * time) / (1 + 1.5 * distance) for distance in distances)


def build(graph, shaders):
    graph.image("screen", "rgba8_srgb")
    graph.image("depth", "depth")
    graph.fullscreen_pass("backdrop", shaders / "common/studio.hlsl", color="screen")

    sheet = rg.shapes.plane(WIDTH, segments=SEGMENTS)
    x, _, z = sheet.attributes["position"].T

    scenes = {}
    for polygon in ("fill", "line"):
        scenes[polygon] = graph.render_pass(polygon, color="screen", depth="depth")
        scenes[polygon].draw(rg.Pipeline(shaders / "dynamic_mesh/water.hlsl", polygon=polygon), sheet)

    def update(now):
        graph["view"], graph["projection"] = now.camera.view, now.camera.projection(now.size)
        scenes["fill"].enabled, scenes["line"].enabled = now.mode == 1, now.mode == 2

        y = height(x, z, now.time)
        slope_z, slope_x = np.gradient(y.reshape(SEGMENTS + 1, -1), WIDTH / SEGMENTS)
        normal = np.column_stack([-slope_x.ravel(), np.ones_like(y), -slope_z.ravel()])
        sheet.update(position=np.column_stack([x, y, z]), normal=normal)

    return update


sample = rg.Sample(build, camera=rg.Camera((3.6, 4.4, 6.4), fov_y=0.62).look_at((0, -0.8, 0.2)), modes=MODES)

if __name__ == "__main__":
    sample.main()
