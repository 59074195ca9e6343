"""A spinning lidar: a million rays from a pose become a point cloud, in numpy or on the GPU.

The ray pass fills a graph buffer, and the window draws that same buffer as points, coloured by height. `scan` reads it
back: `frame["cloud"]` is a numpy array, and `frame.tensor("cloud")` a DLPack tensor that stays in CUDA's memory, for
`torch.from_dlpack`. `--write DIR` drives round the block and writes each scan as a .npy of (points, 4) float32: x, y
and z from the sensor, and the strength of the echo.
"""

import numpy as np
from _scenery import place

import rendergraph as rg

COLUMNS, REACH = 4096, 60.0  # rays in one turn of each beam, and their length
LOWEST, HIGHEST = np.radians([-32, 22])
GROUND, BOX, BALL = range(3)


def town():
    """Houses, and a ring road with parked cars and trees: the mesh and the matrix of each part."""
    random, parts = np.random.default_rng(7), [(GROUND, place((0, 0, 0), 200))]

    def add(mesh, radius, angle, height, size):
        parts.append((mesh, place((0, 0, 0), turn=angle) @ place((0, height, radius), size)))

    for angle in np.linspace(0, 2 * np.pi, 14, endpoint=False):
        tall = random.uniform(4, 9)
        add(BOX, 29, angle, tall / 2, (9, tall, 7))
    for radius, angle in random.permutation([(r, a) for r in (9.5, 18.5) for a in np.arange(0, 6.2, 0.42)])[:18]:
        add(BOX, radius, angle, 0.55, (3.6, 0.7, 1.6))
        add(BOX, radius, angle, 1.15, (1.9, 0.6, 1.4))
    for radius, angle in [(5, a) for a in np.arange(0, 6, 1.26)] + [(22.5, a) for a in np.arange(0.2, 6.2, 0.45)]:
        add(BOX, radius, angle, 1.2, (0.3, 2.4, 0.3))
        add(BALL, radius, angle, 3.2, random.uniform(1, 1.5))
    return zip(*parts, strict=True)


def pose_at(time):
    """From the sensor's space to the town's."""
    return place((0, 0, 0), turn=0.12 * time) @ place((0, 2.2, 14))


def build(graph, shaders, beams="256"):
    folder, count = shaders / "lidar", COLUMNS * int(beams)
    graph.image("screen", "rgba8_srgb", clear=(0.004, 0.005, 0.01, 1))
    graph.image("depth", "depth")
    graph.buffer("cloud", np.zeros((count, 4), "float32"))

    graph["world"] = rg.AccelerationStructure([rg.shapes.plane(), rg.shapes.cube(), rg.shapes.sphere()], *town())
    pipeline = rg.RayPipeline(folder / "beams.rgen", hit=[rg.HitGroup(folder / "echo.rchit")])
    sensor = {"lowest": LOWEST, "highest": HIGHEST, "reach": REACH}
    graph.ray_pass("scan", pipeline, threads=(COLUMNS, int(beams)), bind=sensor)

    points = rg.Pipeline(vertex=folder / "point.vert", fragment=folder / "point.frag", topology="points")
    show = graph.render_pass("show", color="screen", depth="depth")
    show.draw(points, rg.Mesh(point="cloud"))

    def update(now):
        graph["pose"], show["view_projection"] = pose_at(now.time), now.camera.projection(now.size) @ now.camera.view

    return update


def scan(graph, renderer, pose):
    """A frame whose "cloud" has a row for each ray, beam by beam. One that came back from nothing is all zeros."""
    graph["pose"], graph.passes["show"].enabled = pose, False
    return renderer.render(read=["cloud"])


def write(graph, size, folder, count):
    with rg.Renderer(graph, size) as renderer:
        for number in range(count):
            cloud = scan(graph, renderer, pose_at(number))["cloud"]
            np.save(folder / f"{number:06}.npy", cloud[cloud[:, 3] > 0])


sample = rg.Sample(
    build,
    camera=rg.Camera((-15, 13, 13), fov_y=0.8, far=200).look_at((3, 0, 13)),
    options={"beams": f"how many lasers there are, each with {COLUMNS} rays a turn (256)"},
    write=write,
)

if __name__ == "__main__":
    sample.main()
