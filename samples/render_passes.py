"""Three passes that share a frame buffer of named images.

The first pass draws a tetrahedron into a G-buffer, and the second copies that to the output. The third draws another
tetrahedron over the copy, tested against the first pass's depth, so that each hides the other in turn. Passes only name
their images: the barriers, layouts and clears between them follow from that.

The idea is that of the RenderPasses sample of LiteFX.
"""

import numpy as np
from pyglm import glm

import rendergraph as rg

TETRAHEDRON = rg.Mesh(
    np.uint16([0, 2, 1, 0, 1, 3, 0, 3, 2, 1, 2, 3]),
    position=np.float32([(-0.5, -0.5, 0.5), (0.5, 0.5, 0.5), (-0.5, 0.5, -0.5), (0.5, -0.5, -0.5)]),
    color=np.float32([(1, 0, 0), (0, 1, 0), (0, 0, 1), (1, 1, 1)]),
)
QUAD = rg.Mesh(
    np.uint16([0, 2, 1, 1, 2, 3]),
    position=np.float32([(-1, 1), (1, 1), (-1, -1), (1, -1)]),
    texcoord=np.float32([(0, 0), (1, 0), (0, 1), (1, 1)]),
)

# This scene has z up and the fly camera has y up. Turned so, the camera is at (2.5, 2.5, 1) and faces the origin.
Z_UP = glm.rotate(glm.radians(-90), glm.vec3(1, 0, 0))
CAMERA = rg.Camera((2.5, 1, -2.5), yaw=glm.radians(135), pitch=-np.arctan(1 / np.hypot(2.5, 2.5)), fov_y=np.pi / 3)


def build(graph, shaders):
    graph.image("G-Buffer Color", "bgra8", clear=(0.1, 0.1, 0.1, 1))
    graph.image("Color", "bgra8")
    graph.image("Depth", "depth")

    solid = shaders / "render_passes/object.hlsl"
    first = graph.render_pass("First", color="G-Buffer Color", depth="Depth")
    left = first.draw(rg.Pipeline(solid, cull="back", front="cw"), TETRAHEDRON)

    # Binding an image makes it an input attachment. A register does as well as the shader's name for it.
    second = graph.render_pass("Second", color="Color", bind={"t0, space0": "G-Buffer Color"})
    second.draw(rg.Pipeline(shaders / "render_passes/copy.hlsl"), QUAD)

    # Only a frame's first writer finds an image cleared, so this pass keeps both the copy and the depth.
    third = graph.render_pass("Third", color={0: "Color"}, depth="Depth")
    right = third.draw(rg.Pipeline(solid, cull="back", front="cw", depth_write=False), TETRAHEDRON)

    def update(now):
        graph["view_projection"] = now.camera.projection(now.size) @ now.camera.view @ Z_UP
        # Each draw of each frame in flight has its own copy of "model".
        turn = glm.rotate(glm.radians(42) * now.time, glm.vec3(0, 0, 1))
        left["model"] = turn @ glm.translate(glm.vec3(-1, 0, 0))
        right["model"] = turn @ glm.translate(glm.vec3(1, 0, 0))

    return update


sample = rg.Sample(build, output="Color", size=(800, 600), camera=CAMERA)

if __name__ == "__main__":
    sample.main()
