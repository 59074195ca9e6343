"""Dynamic resolution: the scene's size changes every few frames, and temporal anti-aliasing hides it.

`graph.resize` changes one image, and those declared `like=` it follow. Everything else keeps its content: the history
of `taa` has the size of the screen, so it goes on gathering samples whatever size they were drawn at. A size that was
used a moment ago is neither planned nor recorded again, which is why the scale moves in a few steps. A game would
choose the step from `renderer.timings`; here it just goes up and down.
"""

import math

from _scenery import PALETTE, place, thing, tiles
from pyglm import glm

import rendergraph as rg

MODES = ["with taa", "only stretched"]
SCALES, HOLD = [1, 0.75, 0.5, 0.375, 0.5, 0.75], 6  # each lasts that many frames


def objects():
    """Thin things, which a low resolution breaks up first."""
    yield rg.shapes.plane(160, repeat=50, segments=8), thing(place((0, 0, 0)), (1.25, 1.2, 1.1), tiles())
    post, hoop = rg.shapes.cube(), rg.shapes.torus(1, 0.03)
    for number in range(40):
        x, z = 3.2 * math.cos(number * math.tau / 40), 3.2 * math.sin(number * math.tau / 40)
        yield post, thing(place((x, 0.45, z), (0.06, 0.9, 0.06)), PALETTE[number % 5])
    for number, color in enumerate(PALETTE):
        upright = place((0, 0, 0), turn=math.pi / 2, axis=(1, 0, 0))
        yield hoop, thing(place((0, 1.45, 0), 1.4, turn=number * math.pi / 5) @ upright, color)
    yield rg.shapes.sphere(), thing(place((0, 1.45, 0), 0.55), PALETTE[1])


def build(graph, shaders):
    graph.image("screen", "rgba8_srgb")
    graph.image("scene", "rgba16f")
    graph.image("depth", "depth", like="scene")
    graph.image("motion", "rg16f", like="scene")

    graph.fullscreen_pass("sky", shaders / "common/sky.hlsl", color="scene")
    scene = graph.render_pass("scene", color="scene", depth="depth")
    sunlit = rg.Pipeline(shaders / "common/sunlit.hlsl")
    for mesh, values in objects():
        scene.draw(sunlit, mesh, bind=values)
    motion = graph.fullscreen_pass("motion", shaders / "dynamic_resolution/motion.hlsl", color="motion")
    rg.effects.taa(graph, "scene", "motion", target="screen", name="taa")
    taa, last = graph.groups["taa"], None

    def update(now):
        nonlocal last
        scale = SCALES[now.frame // HOLD % len(SCALES)]
        size = max(1, round(now.size[0] * scale)), max(1, round(now.size[1] * scale))
        graph.resize("scene", size=size)

        view, projection = now.camera.view @ place((0, 0, 0), turn=0.08 * now.time), now.camera.projection(now.size)
        taa.enabled = now.mode == 1
        graph["view"] = view
        graph["projection"] = rg.effects.jitter(projection, now.frame, size) if taa.enabled else projection
        current = projection @ view
        motion["to_last_frame"], last = (current if last is None else last) @ glm.inverse(current), current

    return update


sample = rg.Sample(build, camera=rg.Camera((0, 2.6, 6.4)).look_at((0, 0.9, 0)), modes=MODES, warm_up=16)

if __name__ == "__main__":
    sample.main()
