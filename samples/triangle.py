"""The first triangle: a mesh, a pipeline and one pass.

A mesh is arrays with a row for each vertex. Their names match the vertex shader's inputs, so there is no layout to
describe. The pass and its draw are declared once, and every frame replays them. Positions here are in clip space: x
runs from -1 to 1 to the right, and y from -1 to 1 upwards.
"""

import rendergraph as rg

MODES = ["a triangle", "a rectangle from indices", "its wireframe"]
TRIANGLE = rg.Mesh(position=[(-0.5, -0.7), (0.5, -0.7), (0.0, 0.8)], color=[(1.0, 0, 0), (0, 1.0, 0), (0, 0, 1.0)])
RECTANGLE = rg.Mesh(
    [0, 1, 2, 2, 3, 0],  # two triangles share two of the four corners
    position=[(-0.6, -0.7), (0.6, -0.7), (0.6, 0.7), (-0.6, 0.7)],
    color=[(1.0, 0, 0), (0, 1.0, 0), (0, 0, 1.0), (1.0, 1.0, 0)],
)


def build(graph, shaders):
    graph.image("screen", "rgba8_srgb", clear=(0.012, 0.016, 0.03, 1))

    shader = shaders / "triangle/color.hlsl"
    filled, outlined = rg.Pipeline(shader), rg.Pipeline(shader, polygon="line")
    draw = graph.render_pass("scene", color="screen").draw(filled, TRIANGLE)

    def update(now):
        draw.mesh = TRIANGLE if now.mode == 1 else RECTANGLE
        draw.pipeline = outlined if now.mode == 3 else filled

    return update


sample = rg.Sample(build, modes=MODES)

if __name__ == "__main__":
    sample.main()
