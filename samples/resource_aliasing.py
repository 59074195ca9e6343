"""Images that are never needed at the same time share memory, even a depth image with a colour image.

A town is drawn and then blurred towards the top and bottom, which makes it look like a model. The depth image is dead
once the town is drawn, and so is each step of the blur once the next has read it. The planner sees this and puts them
in the same bytes, with the barriers that this needs. Nothing here asks for it: `Renderer(alias=False)` turns it off.

Run as a file, this prints its plan. The last lines give each image's place in memory.
"""

import numpy as np

import rendergraph as rg

WALLS = [(0.85, 0.8, 0.7), (0.85, 0.25, 0.15), (0.95, 0.6, 0.15), (0.1, 0.5, 0.5), (0.75, 0.8, 0.85), (0.2, 0.35, 0.7)]
BLOCK = [("center", "f4", 3), ("size", "f4", 3), ("color", "f4", 3)]


def town(side=24):
    """Houses in squares of four, taller in the middle of town. The first block is the ground."""
    random, blocks = np.random.default_rng(4), np.zeros(side * side, BLOCK)
    row = np.arange(side) + 0.7 * (np.arange(side) // 2)
    x, z = np.reshape(np.meshgrid(row - row.mean(), row - row.mean()), (2, -1))
    height = random.uniform(0.4, 1, len(x)) + 3 * random.random(len(x)) ** 3 * np.exp(-(x * x + z * z) / 40)
    blocks["center"] = np.column_stack([x, height / 2, z])
    blocks["size"] = np.column_stack([np.full_like(x, 0.85), height, np.full_like(x, 0.85)])
    blocks["color"] = random.choice(WALLS, len(x))
    blocks[0] = (0, -0.5, 0), (200, 1, 200), (0.2, 0.22, 0.25)
    return blocks


def build(graph, shaders):
    for name in ("sharp", "across", "down", "screen"):
        graph.image(name, "rgba8_srgb", clear=(0.6, 0.7, 0.85, 1))
    graph.image("depth", "depth")

    folder, blocks = shaders / "resource_aliasing", town()
    solid = rg.Pipeline(vertex=folder / "town.vert", fragment=folder / "town.frag", cull="back")
    scene = graph.render_pass("town", color="sharp", depth="depth")
    scene.draw(solid, rg.shapes.cube(), instances=len(blocks), bind={"blocks": blocks})

    blur = folder / "blur.frag"
    graph.fullscreen_pass("blur across", blur, color="across", bind={"source": "sharp", "direction": (1, 0)})
    graph.fullscreen_pass("blur down", blur, color="down", bind={"source": "across", "direction": (0, 1)})
    graph.fullscreen_pass("vignette", folder / "vignette.frag", color="screen", bind={"source": "down"})

    def update(now):
        scene["view_projection"] = now.camera.projection(now.size) @ now.camera.view

    return update


sample = rg.Sample(build, camera=rg.Camera((10, 11, 14), fov_y=0.5, speed=6).look_at((0, 1, 0)))

if __name__ == "__main__":
    graph, update = sample.start()
    update(next(sample.moments()))
    plan = rg.plan(graph, sample.size)
    print(f"{plan}\nWithout sharing: {plan.unaliased_bytes:,} bytes")
    sample.main()
