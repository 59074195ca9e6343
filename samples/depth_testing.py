"""The depth test, and what the depth buffer holds.

With a depth target, a fragment is kept only if it is nearer than what is already there, so draws can come in any order.
With the test set to "always", the last draw wins: here, the farthest. Depth runs from 0 at the near plane to 1 at the
far one, but not evenly: nearly all of that range is spent close to the eye. A later pass can read it as a texture.
"""

from _scenery import PALETTE, place, thing, tiles

import rendergraph as rg

MODES = ["less", "always", "the depth buffer", "depth as distance"]


def build(graph, shaders):
    graph.image("screen", "rgba8_srgb")
    graph.image("depth", "depth")
    graph.fullscreen_pass("sky", shaders / "common/sky.hlsl", color="screen")

    # A row of hoops, from near to far, with a ball in each.
    hoop, ball = rg.shapes.torus(1, 0.16), rg.shapes.sphere(0.45, segments=32)
    objects = [(rg.shapes.plane(160, repeat=60), thing(place((0, 0, 0)), picture=tiles()))]
    for number in range(10):
        model = place((0, 1.16, -1.5 * number), turn=1.57, axis=(1, 0, 0))
        objects += [(hoop, thing(model, PALETTE[number % 5])), (ball, thing(model, (0.8, 0.8, 0.8)))]

    scenes = {}
    for test in ("less", "always"):
        pipeline = rg.Pipeline(shaders / "common/sunlit.hlsl", depth_test=test, cull="back")
        scenes[test] = graph.render_pass(test, color="screen", depth="depth")
        for mesh, values in objects:
            scenes[test].draw(pipeline, mesh, bind=values)

    show = graph.fullscreen_pass("show", shaders / "depth_testing/show.hlsl", color="screen")

    def update(now):
        graph["view"], graph["projection"] = now.camera.view, now.camera.projection(now.size)
        scenes["less"].enabled, scenes["always"].enabled = now.mode != 2, now.mode == 2
        show.enabled = now.mode >= 3
        show["as_distance"], show["near"], show["far"] = now.mode == 4, now.camera.near, now.camera.far

    return update


sample = rg.Sample(build, camera=rg.Camera((2.9, 1.9, 3.2), near=0.5).look_at((0.1, 1.1, -1.9)), modes=MODES)

if __name__ == "__main__":
    sample.main()
