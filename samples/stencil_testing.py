"""Outlines and a peephole, made with the stencil buffer.

A draw can leave a number in the stencil wherever it covers a pixel, and later draws can test for it. Here the cubes
leave their mark, and larger copies are drawn everywhere else: what remains of those is an outline. The test is part of
a pipeline; the number, `stencil_ref`, belongs to the draw.

The idea is that of the stencil testing lessons of LearnOpenGL and masm64-dx11.
"""

from _assets import BACKGROUND, COURTYARD_CAMERA, courtyard
from pyglm import glm

import rendergraph as rg

MODES = ["outline", "depth-tested outline", "a border for each cube", "the floor through a square"]
MARK = rg.Stencil("always", on_pass="replace")
SQUARE = glm.translate(glm.vec3(0.2, -0.1, 1)) @ glm.rotate(glm.radians(90), glm.vec3(1, 0, 0))


def build(graph, shaders):
    graph.image("screen", "rgba8", clear=BACKGROUND)
    graph.image("depth", "depth_stencil")

    unlit, flat = shaders / "common/unlit.hlsl", shaders / "stencil_testing/flat.hlsl"
    plain = rg.Pipeline(unlit)
    marking = rg.Pipeline(unlit, stencil=MARK)
    inside = rg.Pipeline(unlit, stencil=rg.Stencil("equal"))
    outline = rg.Pipeline(flat, stencil=rg.Stencil("not_equal"), depth_test=None)
    tested_outline = rg.Pipeline(flat, stencil=rg.Stencil("not_equal"))
    invisible = rg.Pipeline(flat, stencil=MARK, depth_test=None, color_write="")

    floor, *cubes = courtyard()
    silhouettes = [(mesh, {"model": values["model"]}) for mesh, values in cubes]
    borders = [(mesh, {"model": glm.scale(values["model"], glm.vec3(1.1))}) for mesh, values in cubes]
    square = rg.shapes.plane(1), {"model": SQUARE}

    def add_pass(name, *steps):
        scene = graph.render_pass(name, color="screen", depth="depth")
        for pipeline, objects, reference in steps:
            for mesh, values in objects:
                scene.draw(pipeline, mesh, bind=values, stencil_ref=reference)
        return scene

    # One pass for each mode. A step is a pipeline, what it draws, and the stencil reference.
    passes = [
        add_pass("outline", (plain, [floor], 0), (marking, cubes, 1), (outline, borders, 1)),
        add_pass("tested", (plain, [floor], 0), (marking, cubes, 1), (tested_outline, borders, 1)),
        add_pass(
            "separate",
            (plain, [floor, *cubes], 0),
            (invisible, silhouettes[:1], 1),  # all of the cube, even where the other one hides it
            (outline, borders[:1], 1),
            (invisible, silhouettes[1:], 2),
            (outline, borders[1:], 2),
        ),
        add_pass("peephole", (invisible, [square], 1), (inside, [floor], 1), (plain, cubes, 0)),
    ]

    def update(now):
        graph["view"], graph["projection"] = now.camera.view, now.camera.projection(now.size)
        for mode, scene in enumerate(passes, 1):
            scene.enabled = mode == now.mode

    return update


sample = rg.Sample(build, camera=COURTYARD_CAMERA, modes=MODES)

if __name__ == "__main__":
    sample.main()
