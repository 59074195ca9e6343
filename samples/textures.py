"""Textures and samplers: wrapping, filtering and mipmaps.

A `Texture` is pixels, from an array or a file; a `Sampler` is how they are read. The four panels show one small picture
with coordinates from -1 to 2, wrapped in each of the four ways: repeat, mirror, clamp and border. The modes change the
filter. Watch the boat for what happens to a texture that is magnified, and the far floor for one that is shrunk.
"""

import numpy as np
from _scenery import place, tiles

import rendergraph as rg

MODES = ["nearest", "linear", "linear with mipmaps", "anisotropic"]
WRAPS = ["repeat", "mirror", "clamp", "border"]
INKS = {".": (110, 190, 240), "o": (255, 210, 70), "#": (255, 250, 240), "=": (215, 65, 50), "~": (20, 90, 170)}
BOAT = [
    "............",
    ".oo..#......",
    ".oo..##.....",
    ".....###....",
    ".....####...",
    "...#.#####..",
    "..##.######.",
    ".....=......",
    ".==========.",
    "~~========~~",
    "~~~~~~~~~~~~",
    "~~~~~~~~~~~~",
]
PICTURE = np.uint8([[INKS[letter] for letter in row] for row in BOAT])
PANEL = rg.Mesh(
    [0, 1, 2, 2, 3, 0],
    position=[(-1.0, 0, 0), (1, 0, 0), (1, 2, 0), (-1, 2, 0)],
    texcoord=[(-1.0, 2), (2, 2), (2, -1), (-1, -1)],  # (0, 0) is the picture's top left, and (1, 1) its bottom right
)


def build(graph, shaders):
    graph.image("screen", "rgba8_srgb")
    graph.image("depth", "depth")
    graph.fullscreen_pass("sky", shaders / "common/sky.hlsl", color="screen")

    boat, stone = rg.Texture(PICTURE, srgb=True), tiles(dark=(0.25, 0.3, 0.38))
    with_mips, without_mips = rg.Texture(stone, srgb=True), rg.Texture(stone, srgb=True, mips=False)

    textured = rg.Pipeline(shaders / "textures/textured.hlsl")
    scene = graph.render_pass("scene", color="screen", depth="depth")
    floor = scene.draw(textured, rg.shapes.plane(160, repeat=100, segments=8), bind={"model": place((0, 0, 0))})
    places = [place((x, 0, 0)) for x in (-3.3, -1.1, 1.1, 3.3)]
    panels = [scene.draw(textured, PANEL, bind={"model": model, "picture": boat}) for model in places]

    def update(now):
        graph["view"], graph["projection"] = now.camera.view, now.camera.projection(now.size)
        filter = "nearest" if now.mode == 1 else "linear"
        floor["picture"] = with_mips if now.mode >= 3 else without_mips
        floor["reader"] = rg.Sampler(filter, "repeat", anisotropy=16 if now.mode == 4 else 1)
        for panel, wrap in zip(panels, WRAPS, strict=True):
            panel["reader"] = rg.Sampler(filter, wrap)

    return update


sample = rg.Sample(build, camera=rg.Camera((0, 3.1, 6.2)).look_at((0, 1.3, 0)), modes=MODES)

if __name__ == "__main__":
    sample.main()
