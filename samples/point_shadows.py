"""Shadows from a lamp, in every direction: a shadow map that is a cube.

`View(name, layer=n)` makes one face of a cube image a target, and `rg.cube_views` gives the six cameras that match the
faces. Each face stores the distance to the lamp. The lit pass samples the whole cube in the direction from the lamp to
the point, and the graph knows that it must wait for all six.
"""

import math

from _scenery import PALETTE, place, planks, thing

import rendergraph as rg

MODES = ["soft edges", "one comparison", "the distances in the cube"]
REACH = 16.0


def lamp_position(time):
    return 0.5 * math.sin(0.7 * time), 1.7 + 0.3 * math.sin(0.9 * time), 0.5 * math.cos(0.7 * time)


def objects():
    """A ring of posts round the lamp, and shapes that float above it."""
    cube, ball, hoop = rg.shapes.cube(), rg.shapes.sphere(segments=32), rg.shapes.torus(1, 0.25, segments=32)
    for number in range(10):
        angle, color = (number + 0.5) * math.tau / 10, PALETTE[number % 5]
        x, z = math.sin(angle), math.cos(angle)
        yield cube, thing(place((2 * x, 0.4, 2 * z), (0.3, 0.8, 0.3), angle), (0.8, 0.8, 0.8))
        yield ball, thing(place((2 * x, 1.02, 2 * z), 0.22), color)
        if z < 0.5:
            model = place((2.6 * x, 2.3 + 0.7 * (number % 2), 2.6 * z), 0.42, 1 + number, (1, 0.4, 0.3))
            yield hoop if number % 2 else cube, thing(model, color)


def build(graph, shaders):
    graph.image("screen", "rgba8_srgb")
    graph.image("depth", "depth")
    graph.image("distances", "depth", size=(512, 512), cube=True)
    graph["reach"] = REACH

    folder, things = shaders / "point_shadows", list(objects())
    measure = rg.Pipeline(folder / "distance.hlsl")
    lens = {"projection": rg.perspective(math.pi / 2, 1, 0.05, REACH)}
    faces = [graph.render_pass(f"face {n}", depth=rg.View("distances", layer=n), bind=lens) for n in range(6)]
    for face in faces:
        for mesh, values in things:
            face.draw(measure, mesh, bind=values)

    scene = graph.render_pass("scene", color="screen", depth="depth")
    scene["nearer"], scene["nearest"] = rg.Sampler(compare="less_equal"), rg.Sampler("nearest")
    lit, inside = rg.Pipeline(folder / "lit.hlsl", cull="back"), rg.Pipeline(folder / "lit.hlsl", cull="front")
    scene.draw(inside, rg.shapes.cube(), bind=thing(place((0, 3.4, 1), (11, 7, 12)), (0.7, 0.75, 0.8)))
    scene.draw(lit, rg.shapes.plane(14, repeat=4), bind=thing(place((0, 0, 0)), picture=planks()))
    for mesh, values in things:
        scene.draw(lit, mesh, bind=values)
    bulb = scene.draw(rg.Pipeline(shaders / "common/lamp.hlsl"), rg.shapes.sphere(0.11), bind={"tint": (1, 0.7, 0.35)})

    def update(now):
        lamp = graph["lamp"] = lamp_position(now.time)
        for face, view in zip(faces, rg.cube_views(lamp), strict=True):
            face["view"] = view
        scene["view"], scene["projection"] = now.camera.view, now.camera.projection(now.size)
        scene["mode"], bulb["model"] = now.mode, place(lamp)

    return update


sample = rg.Sample(build, camera=rg.Camera((1.2, 3, 6.6), fov_y=0.9).look_at((0, 1.5, 0)), modes=MODES)

if __name__ == "__main__":
    sample.main()
