"""Tessellation: terrain whose detail follows the camera.

The mesh is a flat grid of a few hundred squares. With `topology="patches"`, the file's `hs_main` says how finely
to cut each one, and its `ds_main` places the new vertices. Fly around in mode 2 to watch the triangles come and go.
"""

import numpy as np

import rendergraph as rg

MODES = ["surface", "wireframe", "levels of detail", "no tessellation"]
SQUARES, EXTENT, DETAIL = 24, 72.0, 48.0


def mountains(side=768, seed=4):
    """Heights whose ripples shrink with their wavelength, folded into ridges."""
    frequency = np.hypot(*np.meshgrid(np.fft.rfftfreq(side), np.fft.fftfreq(side))) * side
    spectrum = np.fft.rfft2(np.random.default_rng(seed).normal(size=(side, side))) / (frequency**2 + 30) ** 1.1
    noise = np.fft.irfft2(spectrum)
    return (4.2 * np.exp(-0.55 * np.abs(noise / noise.std() - 1.9)) - 0.4).astype(np.float32)


def squares():
    """Four indices for each patch, counter-clockwise from above."""
    sheet = rg.shapes.plane(EXTENT, segments=SQUARES)
    grid = np.arange((SQUARES + 1) ** 2).reshape(SQUARES + 1, -1)
    corners = np.dstack([grid[1:, :-1], grid[1:, 1:], grid[:-1, 1:], grid[:-1, :-1]])
    return rg.Mesh(corners.ravel(), position=sheet.attributes["position"])


def build(graph, shaders):
    graph.image("screen", "rgba8_srgb")
    graph.image("depth", "depth")
    graph.fullscreen_pass("sky", shaders / "common/sky.hlsl", color="screen")
    graph["heights"], graph["extent"] = rg.Texture(mountains(), mips=False), EXTENT

    land, scenes = squares(), {}
    for polygon in ("fill", "line"):
        pipeline = rg.Pipeline(
            shaders / "tessellation/terrain.hlsl", topology="patches", patch_size=4, cull="back", polygon=polygon
        )
        scenes[polygon] = graph.render_pass(polygon, color="screen", depth="depth")
        scenes[polygon].draw(pipeline, land)

    def update(now):
        graph["view"], graph["projection"] = now.camera.view, now.camera.projection(now.size)
        graph["detail"] = 0.0 if now.mode == 4 else DETAIL
        graph["show_levels"] = float(now.mode in (2, 3))
        scenes["fill"].enabled, scenes["line"].enabled = now.mode != 2, now.mode == 2

    return update


sample = rg.Sample(build, camera=rg.Camera((1, 5.2, 13), fov_y=0.8).look_at((-1, 1.8, 0)), modes=MODES)

if __name__ == "__main__":
    sample.main()
