"""Shadows by rays, in a rasterised frame: no shadow map, so no resolution to run out of.

`draw_many` and the acceleration structure take the same meshes, `which` and matrices. Each frame assigns one array to
both, and the graph rebuilds the structure before the ray pass that needs it. Shadows soften with distance, because the
rays aim at different points of the sun's disc.
"""

import numpy as np
from _scenery import PALETTE

import rendergraph as rg

MODES = ["soft shadows", "one ray", "the shadows alone"]
COUNT, TO_SUN = 90, np.array([-0.62, 0.62, 0.48])


def dance(time):
    """The ground, and then things that tumble along a rising spiral."""
    along = np.linspace(0, 1, COUNT)
    angle, tilt = 2.39996 * np.arange(COUNT) + 0.25 * time, 9 * along + 0.8 * time
    radius, size = 0.9 + 3.3 * np.sqrt(along), 0.36 - 0.12 * along
    cos, sin, zero, one = np.cos(tilt), np.sin(tilt), np.zeros(COUNT), np.ones(COUNT)
    models = np.tile(np.eye(4, dtype="float32"), (1 + COUNT, 1, 1))
    models[1:, :3, :3] = (size * np.array([[cos, -sin, zero], [sin, cos, zero], [zero, zero, one]])).transpose(2, 0, 1)
    height = 0.4 + 2.6 * (1 - along) ** 3 + 0.25 * (1 + np.sin(3 * angle + time))
    models[1:, :3, 3] = np.column_stack([radius * np.cos(angle), height, radius * np.sin(angle)])
    return models


def build(graph, shaders):
    folder = shaders / "ray_traced_shadows"
    graph.image("screen", "rgba8_srgb")
    graph.image("depth", "depth")
    graph.image("sunlit", "r32f")
    surfaces = [graph.image("position", "rgba32f"), graph.image("normal", "rgba16f"), graph.image("color", "rgba16f")]

    meshes = [rg.shapes.plane(120), rg.shapes.cube(1.3), rg.shapes.sphere(), rg.shapes.torus(0.8, 0.3)]
    which = [0, *(1 + index % 3 for index in range(COUNT))]
    tints = [(0.6, 0.57, 0.52), *(PALETTE[index % 5] for index in range(COUNT))]
    scene = graph.render_pass("surfaces", color=surfaces, depth="depth")
    things = scene.draw_many(rg.Pipeline(folder / "surfaces.hlsl", cull="back"), meshes, which, bind={"tints": tints})

    world = graph["world"] = rg.AccelerationStructure(meshes, which, dance(0))
    rays = graph.ray_pass("shadows", rg.RayPipeline(folder / "sun.rgen", miss=[folder / "sun.rmiss"]), threads="sunlit")
    shade = graph.fullscreen_pass("shade", folder / "shade.hlsl", color="screen")
    graph["to_sun"] = TO_SUN / np.linalg.norm(TO_SUN)

    def update(now):
        graph["view"], graph["projection"] = now.camera.view, now.camera.projection(now.size)
        things["models"] = models = dance(now.time)
        world.update(transforms=models)
        rays["count"], shade["alone"] = 1 if now.mode == 2 else 16, now.mode == 3

    return update


sample = rg.Sample(build, camera=rg.Camera((2.5, 5.2, 8.2), fov_y=0.7).look_at((0.4, 0.5, 0)), modes=MODES)

if __name__ == "__main__":
    sample.main()
