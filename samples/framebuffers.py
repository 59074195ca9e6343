"""Post-processing: draw the scene into an image, then draw that image through an effect.

A pass can read what an earlier pass wrote. post.hlsl declares a texture called `scene_color`, and that is all it takes
to read the image of that name. The mirror is a second view of the scene in a smaller image. While nothing reads that
image, the pass that draws it is left out of the frame.

The idea is that of the framebuffers lessons of LearnOpenGL and masm64-dx11.
"""

from _assets import BACKGROUND, COURTYARD_CAMERA, courtyard
from pyglm import glm

import rendergraph as rg

MODES = ["unchanged", "inverted", "grey", "sharpen", "blur", "edges", "emboss", "Sobel"]
SWITCHES = {"split": "apply the effect to the left half only", "mirror": "a rear-view mirror: fly past the cubes"}
MIRROR_SCALE = 0.3


def build(graph, shaders):
    unlit, objects = rg.Pipeline(shaders / "common/unlit.hlsl"), courtyard()

    def add_view(name, scale):
        graph.image(f"{name}_color", "rgba8", clear=BACKGROUND, scale=scale)
        graph.image(f"{name}_depth", "depth_stencil", scale=scale)
        view = graph.render_pass(name, color=f"{name}_color", depth=f"{name}_depth")
        for mesh, values in objects:
            view.draw(unlit, mesh, bind=values)
        return view

    scene = add_view("scene", 1.0)
    rear = add_view("rear", MIRROR_SCALE)
    post = graph.fullscreen_pass("post", shaders / "framebuffers/post.hlsl", color="screen")

    # A rectangle of floats is in fractions of the target, so it follows the window's size.
    strip = ((1 - MIRROR_SCALE) / 2, 0.0, MIRROR_SCALE, MIRROR_SCALE)
    mirror = graph.fullscreen_pass("mirror", shaders / "framebuffers/mirror.hlsl", color="screen", viewport=strip)

    def update(now):
        # A value on the graph serves every pass; one on a pass serves its draws.
        camera = now.camera
        graph["projection"] = camera.projection(now.size)
        scene["view"] = camera.view
        rear["view"] = rg.Camera(camera.position, (camera.yaw + glm.pi()) % glm.two_pi(), camera.pitch).view
        post["mode"], post["split"] = now.mode, "split" in now.switches
        mirror.enabled = "mirror" in now.switches

    return update


sample = rg.Sample(build, camera=COURTYARD_CAMERA, modes=MODES, mode=6, switches=SWITCHES)

if __name__ == "__main__":
    sample.main()
