"""Anti-aliasing: multisampling and supersampling, under a magnifying glass.

With one sample, a pixel is either inside a triangle or outside it, and edges come out as stairs. A target with
`samples=4` tests four points of each pixel but shades once, and `resolve=` averages them into an ordinary image.
Supersampling shades all four, by drawing at twice the size. Only the passes that lead to the screen are run, so the
images of the other two modes take no memory.
"""

import numpy as np
from _scenery import place, rainbow

import rendergraph as rg

MODES = ["one sample", "4x multisampling", "4x supersampling"]
SPOKES, BACKGROUND = 36, (0.008, 0.01, 0.02, 1)


def wheel():
    """Thin wedges that meet in the middle."""
    angle = 2 * np.pi * (np.arange(SPOKES).repeat(3) + np.tile((0, 0, 0.45), SPOKES)) / SPOKES
    position = np.column_stack([np.cos(angle), np.sin(angle)]) * np.tile((0, 1, 1), SPOKES)[:, None]
    return rg.Mesh(position=position, color=0.04 + 0.96 * rainbow(np.arange(SPOKES).repeat(3) / SPOKES))


def build(graph, shaders):
    graph.image("screen", "rgba8_srgb")
    graph.image("picture", "rgba8_srgb", clear=BACKGROUND)
    graph.image("samples", "rgba8_srgb", clear=BACKGROUND, samples=4)  # a depth target would need samples=4 too
    graph.image("large", "rgba8_srgb", clear=BACKGROUND, scale=2)

    flat, mesh = rg.Pipeline(shaders / "anti_aliasing/flat.hlsl"), wheel()
    targets = ["picture", rg.View("samples", resolve="picture"), "large"]
    scenes = [graph.render_pass(name, color=target) for name, target in zip(MODES, targets, strict=True)]
    for scene in scenes:
        scene.draw(flat, mesh)
    shrink = graph.copy_pass("shrink", "large", "picture")
    graph.fullscreen_pass("magnify", shaders / "anti_aliasing/magnify.hlsl", color="screen")

    def update(now):
        width, height = now.size
        squeeze = place((-0.45, 0, 0), (0.85 * height / width, 0.85, 1))
        graph["transform"] = squeeze @ place((0, 0, 0), turn=0.03 * now.time, axis=(0, 0, 1))
        for mode, scene in enumerate(scenes, 1):
            scene.enabled = mode == now.mode
        shrink.enabled = now.mode == 3

    return update


sample = rg.Sample(build, modes=MODES, mode=2)

if __name__ == "__main__":
    sample.main()
