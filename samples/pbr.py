"""Physically based materials, lit by their surroundings through images that are baked once.

A surface reflects light from every direction, which is too much to sum for each pixel. So the sums are made in advance:
one cube for matt surfaces, one with a mip for each roughness, and a table of how much a surface reflects. Each face of
each mip is a pass with `once=True`. They run in the first frame, and again only when something that they use changes,
as it does with the `furnace` switch. Every other frame has just the spheres, the sky and the tone curve.

From left to right the spheres get rougher. The rows are gold, silver and red plastic.
"""

import numpy as np
from _scenery import landscape_cube, place

import rendergraph as rg

MODES = ["the sky", "the sky for matt surfaces", "the sky at roughness 0.25"]
SWITCHES = {"furnace": "a plain white sky: silver, which absorbs almost nothing, vanishes"}
ROWS = [((1, 0.71, 0.29), 1), ((0.97, 0.96, 0.95), 1), ((0.7, 0.03, 0.02), 0)]  # colour, and whether it is metal
COLUMNS, MIPS = 6, 5


def build(graph, shaders):
    def bake_cube(image, shader, mip=0, **values):
        for face, view in enumerate(rg.cube_views((0, 0, 0))):
            name, target = f"{image} mip {mip} face {face}", rg.View(image, mip=mip, layer=face)
            graph.fullscreen_pass(name, shaders / shader, color=target, bind=values | {"face": view}, once=True)

    graph.image("sky", "rgba16f", size=(512, 512), cube=True, mips=True)
    bake_cube("sky", "pbr/sky.hlsl", photo=rg.Texture(landscape_cube(), kind="cube", srgb=True))
    graph.mipmap_pass("sky mips", "sky", once=True)

    bake_cube(graph.image("matt", "rgba16f", size=(16, 16), cube=True), "pbr/matt.hlsl")
    graph.image("glossy", "rgba16f", size=(128, 128), cube=True, mips=MIPS)
    for mip in range(MIPS):
        bake_cube("glossy", "pbr/glossy.hlsl", mip, roughness=mip / (MIPS - 1))
    graph.image("response", "rg16f", size=(32, 32))
    graph.fullscreen_pass("response", shaders / "pbr/response.hlsl", color="response", once=True)

    graph.image("light", "rgba16f")
    graph.image("depth", "depth")
    background = graph.fullscreen_pass("background", shaders / "pbr/background.hlsl", color="light")
    material, ball = rg.Pipeline(shaders / "pbr/material.hlsl", cull="back"), rg.shapes.sphere(0.45)
    spheres = graph.render_pass("spheres", color="light", depth="depth", bind={"last_mip": MIPS - 1})
    for row, (tint, metal) in enumerate(ROWS):
        for column, roughness in enumerate(np.linspace(0, 1, COLUMNS)):
            model = place((column - (COLUMNS - 1) / 2, 1 - row, 0))
            spheres.draw(material, ball, bind={"model": model, "tint": tint, "metal": metal, "roughness": roughness})
    rg.effects.fxaa(graph, rg.effects.tonemap(graph, "light", exposure=0.8), target="screen")

    def update(now):
        graph["view"], graph["projection"] = now.camera.view, now.camera.projection(now.size)
        graph["furnace"] = "furnace" in now.switches
        background["shown"] = ["sky", "matt", rg.View("glossy", mip=1)][now.mode - 1]

    return update


sample = rg.Sample(build, camera=rg.Camera((0, 0, 6.6), fov_y=0.56), modes=MODES, switches=SWITCHES)

if __name__ == "__main__":
    sample.main()
