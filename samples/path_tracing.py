"""Path tracing: follow light from bounce to bounce, and average more paths for as long as the camera rests.

One ray pass adds to a persistent image. Its ray generation shader loops over the bounces, so traces never nest, and the
hit shader only reports what it found. In the furnace, everything is white under a sky of 1, so a tracer that neither
loses light nor makes any shows nothing at all.
"""

import numpy as np
from _scenery import AMBER, BLUE, CORAL, TEAL, WHITE, place

import rendergraph as rg

MATT, METAL, GLASS = range(3)
FLOOR, BALL, BOX, RING = range(4)
THINGS = [  # mesh, place, kind, colour, roughness
    (FLOOR, place((0, 0, 0), 40), MATT, (0.5, 0.48, 0.45), 0),
    (BALL, place((0, 1, 0)), GLASS, WHITE, 0),
    (BALL, place((-2.3, 0.9, -0.9), 0.9), METAL, (0.9, 0.9, 0.92), 0),
    (RING, place((2.4, 1.05, -0.6), 0.75, 1.571, (1, 0, 0)) @ place((0, 0, 0), 1, 0.5, (0, 0, 1)), METAL, AMBER, 0.2),
    (BOX, place((-0.6, 1.1, -3.4), 2.2, 0.5), MATT, CORAL, 0),
    (BOX, place((-1.6, 0.3, 1.3), 0.6, -0.4), MATT, TEAL, 0),
    (BALL, place((1.4, 0.35, 1.4), 0.35), MATT, BLUE, 0),
]


def build(graph, shaders):
    folder = shaders / "path_tracing"
    graph.image("screen", "rgba8_srgb")
    graph.image("light", "rgba32f", persistent=True)  # the mean so far, and in alpha the number of paths

    which, models, *surface = zip(*THINGS, strict=True)
    meshes = [rg.shapes.plane(), rg.shapes.sphere(), rg.shapes.cube(), rg.shapes.torus()]
    graph["world"] = rg.AccelerationStructure(meshes, which, models)
    graph["materials"] = [{"kind": k, "color": c, "roughness": r} for k, c, r in zip(*surface, strict=True)]

    paths = rg.RayPipeline(
        folder / "paths.rgen", miss=[folder / "nothing.rmiss"], hit=[rg.HitGroup(folder / "surface.rchit")]
    )
    trace = graph.ray_pass("trace", paths, threads="light")
    graph.copy_pass("show", "light", "screen")
    seen = None

    def update(now):
        nonlocal seen
        values = {
            "to_world": np.linalg.inv(now.camera.view),
            "lens": np.diag(now.camera.projection(now.size))[:2],
            "furnace": "furnace" in now.switches,
            "bounces": 1 if now.mode == 2 else 100,
        }
        trace["restart"] = seen is None or any(not np.array_equal(values[name], seen[name]) for name in values)
        for name, value in (seen := values).items():
            trace[name] = value

    return update


sample = rg.Sample(
    build,
    camera=rg.Camera((0.6, 2.1, 6.2), fov_y=0.62).look_at((0, 0.8, 0)),
    modes=["all bounces", "one bounce"],
    switches={"furnace": "white things under a white sky"},
    warm_up=7,
)

if __name__ == "__main__":
    sample.main()
