"""A cube texture as a skybox, and in reflections and refractions.

A cube texture is six pictures that are sampled by a direction. The sky is the cube in the direction of each pixel. A
mirror is the cube in the direction that the eye's ray bounces to, and glass in the direction that it bends to. The sky
is drawn last, at the far plane, so that the depth test spares the pixels that are already covered.

For a sky of your own, give `rg.Texture` six files in the order +X, -X, +Y, -Y, +Z, -Z.
"""

from _scenery import landscape_cube, place

import rendergraph as rg

MODES = ["reflection", "refraction", "both, mixed by angle"]


def build(graph, shaders):
    graph.image("screen", "rgba8_srgb")
    graph.image("depth", "depth")
    graph["environment"] = rg.Texture(landscape_cube(), kind="cube", srgb=True)

    shiny = rg.Pipeline(shaders / "cubemaps/shiny.hlsl", cull="back")
    scene = graph.render_pass("scene", color="screen", depth="depth")
    scene.draw(shiny, rg.shapes.sphere(segments=96), bind={"model": place((0, 0, 0))})
    ring = scene.draw(shiny, rg.shapes.torus(1.75, 0.24, segments=96))

    behind = rg.Pipeline(shaders / "cubemaps/skybox.hlsl", depth_test="less_equal", depth_write=False)
    graph.fullscreen_pass("sky", behind, color="screen", depth="depth")

    def update(now):
        graph["view"], graph["projection"] = now.camera.view, now.camera.projection(now.size)
        scene["mode"] = now.mode
        ring["model"] = place((0, 0, 0), turn=0.4 * now.time) @ place((0, 0, 0), turn=0.55, axis=(0.6, 0, 1))

    return update


sample = rg.Sample(build, camera=rg.Camera((0.3, 0.1, 4.3), fov_y=0.95).look_at((0, 0, 0)), modes=MODES)

if __name__ == "__main__":
    sample.main()
