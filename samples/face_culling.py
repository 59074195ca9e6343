"""Face culling: skip the triangles that face away.

A triangle faces the eye if its corners run counter-clockwise on the screen. These shapes have holes cut into them, with
front faces teal and back faces amber. On a closed shape no back face can be seen, so culling them halves the work and
loses nothing. `front="cw"` swaps the two sides, for meshes that are wound the other way.
"""

from _scenery import place

import rendergraph as rg

STATES = {
    "no culling": {"cull": "none"},
    "back faces culled": {"cull": "back"},
    "front faces culled": {"cull": "front"},
    "back faces culled, clockwise in front": {"cull": "back", "front": "cw"},
}


def build(graph, shaders):
    graph.image("screen", "rgba8_srgb")
    graph.image("depth", "depth")
    graph.fullscreen_pass("backdrop", shaders / "common/studio.hlsl", color="screen")

    shapes = [(rg.shapes.cube(1.4), (1, 1)), (rg.shapes.sphere(1.1), (8, 4)), (rg.shapes.torus(0.75, 0.38), (8, 3))]
    scenes = []
    for name, state in STATES.items():
        pipeline = rg.Pipeline(shaders / "face_culling/sides.hlsl", **state)
        scene = graph.render_pass(name, color="screen", depth="depth")
        scenes.append((scene, [scene.draw(pipeline, mesh, bind={"holes": holes}) for mesh, holes in shapes]))

    def update(now):
        graph["view"], graph["projection"] = now.camera.view, now.camera.projection(now.size)
        for mode, (scene, draws) in enumerate(scenes, 1):
            scene.enabled = mode == now.mode
            for x, draw in zip((-2.5, 0, 2.5), draws, strict=True):
                draw["model"] = place((x, 0, 0), turn=0.6 + 0.4 * now.time, axis=(1, -0.1, 0.4))

    return update


sample = rg.Sample(build, camera=rg.Camera((0, 0, 9), fov_y=0.5), modes=list(STATES))

if __name__ == "__main__":
    sample.main()
