"""A thousand materials in one draw: each cube picks its texture from a table.

The shader's `Texture2D maps[]` has no length, and a `TextureTable` fills it. The textures differ in size, which the
layers of one array texture could not. While the wave passes, each entry under it is swapped for a glowing one and
back, and the frame is never recorded again.
"""

import numpy as np
from _scenery import rainbow

import rendergraph as rg

MODES = ["a wave of swaps", "every material", "half of the table"]
COLUMNS, ROWS = 40, 25
COUNT = COLUMNS * ROWS


def material(number):
    """A pattern, two colours and a size of its own."""
    rng = np.random.default_rng(number)
    side, repeats = rng.choice([16, 32, 64]), rng.integers(1, 4)
    y, x = (np.mgrid[:side, :side] + 0.5) / side * 2 - 1
    shape = [np.hypot(x, y), np.abs(x) + np.abs(y), (x + y) / 2, np.maximum(abs(x), abs(y)), x * y * 2][number % 5]
    blend = np.clip(0.5 + 2 * np.cos(2 * np.pi * repeats * shape), 0, 1)[..., None]
    hue = number // COLUMNS / ROWS + 0.15 * rng.random()
    colors = blend * rainbow(hue) * 0.8 + (1 - blend) * (rng.choice([0.02, 0.7]) + 0.1 * rainbow(hue + 0.3))
    return rg.Texture((255 * colors ** (1 / 2.2)).astype(np.uint8), srgb=True)


def places():
    z, x = np.mgrid[:ROWS, :COLUMNS].reshape(2, -1)
    x, z = x - (COLUMNS - 1) / 2, z - (ROWS - 1) / 2
    return np.column_stack([x, 0.6 * np.sin(0.4 * x) * np.cos(0.35 * z), z])


def build(graph, shaders):
    graph.image("screen", "rgba8_srgb")
    graph.image("depth", "depth")
    graph.fullscreen_pass("sky", shaders / "common/sky.hlsl", color="screen")

    materials, centers = [material(number) for number in range(COUNT)], places()
    glow = rg.Texture(np.float16([[[4, 2.6, 1, 1]]]))
    maps = rg.TextureTable(materials, rg.Sampler(anisotropy=8))
    scene = graph.render_pass("cubes", color="screen", depth="depth", bind={"maps": maps, "centers": centers})
    scene.draw(rg.Pipeline(shaders / "bindless/cubes.hlsl", cull="back"), rg.shapes.cube(0.8), instances=COUNT)
    glowing = set()

    def update(now):
        graph["view"], graph["projection"] = now.camera.view, now.camera.projection(now.size)
        length = COUNT // 2 if now.mode == 3 else COUNT  # an index past the end reads zeros
        maps.extend(materials[len(maps) : length])
        while len(maps) > length:
            maps.pop()
        ring = np.abs(np.hypot(centers[:, 0], centers[:, 2] - 6) - 5 * now.time % 28) < 0.5
        wanted = set(np.flatnonzero(ring)) if now.mode == 1 else set()
        for index in wanted ^ glowing:
            if index < length:
                maps[index] = glow if index in wanted else materials[index]
        glowing.symmetric_difference_update(wanted ^ glowing)

    return update


sample = rg.Sample(build, camera=rg.Camera((2, 7, 15), fov_y=0.8, speed=5).look_at((0, 0, 5)), modes=MODES)

if __name__ == "__main__":
    sample.main()
