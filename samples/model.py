"""A model from an OBJ, glTF or GLB file: one draw for each of its parts.

`rg.load_model` gives a list of parts, each a mesh with its place in the model, a colour and perhaps a texture. Give
`--path FILE`. Without it, the parts are those of a robot made from shapes.
"""

import numpy as np
from _scenery import AMBER, BLANK, CORAL, REPEAT, TEAL, place

import rendergraph as rg

MODES = ["shaded", "normals", "wireframe"]
OPTIONS = {"path": "an OBJ, glTF or GLB file"}
SHELL, STEEL, VISOR, GLOW = (0.8, 0.78, 0.72), (0.12, 0.14, 0.18), (0.005, 0.01, 0.02), (0.3, 2.5, 3.0)


def robot():
    shapes = rg.shapes.sphere(segments=32), rg.shapes.torus(1, 0.22, segments=32), rg.shapes.cube()
    ball, ring, box = (rg.Mesh(s.indices, **s.attributes, color=np.ones_like(s.attributes["tangent"])) for s in shapes)
    parts = [
        (ball, place((0, 1.25, 0), (0.8, 0.85, 0.7)), CORAL),
        (ring, place((0, 1.4, 0.66), 0.22, 1.4, (1, 0, 0)), SHELL),
        (ball, place((0, 1.4, 0.64), (0.19, 0.19, 0.1)), AMBER),
        (ring, place((0, 2.05, 0), 0.36), STEEL),
        (ball, place((0, 2.65, 0), (0.85, 0.62, 0.68)), SHELL),
        (ball, place((0, 2.65, 0.27), (0.66, 0.4, 0.5)), VISOR),
        (box, place((0, 3.4, 0), (0.04, 0.4, 0.04)), STEEL),
        (ball, place((0, 3.62, 0), 0.11), CORAL),
    ]
    for side, lift in ((-1, 2.3), (1, 0.5)):  # one arm waves
        shoulder = place((0.76 * side, 1.68, 0), turn=side * lift, axis=(0, 0, 1))
        parts += [
            (ball, place((0.24 * side, 2.68, 0.71), (0.09, 0.14, 0.05)), GLOW),
            (ring, place((0.82 * side, 2.65, 0), (0.2, 0.4, 0.2), np.pi / 2, (0, 0, 1)), TEAL),
            (ball, shoulder @ place((0, 0, 0), 0.22), STEEL),
            (ball, shoulder @ place((0, -0.48, 0), (0.17, 0.42, 0.17)), SHELL),
            (ball, shoulder @ place((0, -0.95, 0), 0.19), TEAL),
            (ball, place((0.36 * side, 0.42, 0), (0.15, 0.35, 0.15)), STEEL),
            (ball, place((0.4 * side, 0.12, 0.12), (0.3, 0.17, 0.44)), SHELL),
        ]
    return [rg.ModelPart(mesh, np.array(transform), (*color, 1), None) for mesh, transform, color in parts]


def fit(parts):
    """The matrix that centres a model of any size, and gives its bounding box a diagonal of 2."""
    points = np.vstack([p.mesh.attributes["position"] @ p.transform[:3, :3].T + p.transform[:3, 3] for p in parts])
    low, high = points.min(axis=0), points.max(axis=0)
    scale = 2 / float(np.linalg.norm(high - low))
    return place(-scale * (low + high) / 2, scale)


def build(graph, shaders, path=None):
    graph.image("screen", "rgba8_srgb")
    graph.image("depth", "depth")
    graph.fullscreen_pass("backdrop", shaders / "common/studio.hlsl", color="screen")

    parts = robot() if path is None else rg.load_model(path)
    scenes = {}
    for polygon in ("fill", "line"):
        pipeline = rg.Pipeline(shaders / "model/part.hlsl", polygon=polygon)
        scenes[polygon] = graph.render_pass(polygon, color="screen", depth="depth", bind={"wrapping": REPEAT})
        for part in parts:
            values = {"transform": part.transform, "base_color": part.color, "albedo": part.texture or BLANK}
            scenes[polygon].draw(pipeline, part.mesh, bind=values)
    fitted = fit(parts)

    def update(now):
        graph["view"], graph["projection"] = now.camera.view, now.camera.projection(now.size)
        graph["turntable"] = place((0, 0, 0), turn=0.4 * now.time) @ fitted
        graph["show_normals"] = now.mode == 2
        scenes["fill"].enabled, scenes["line"].enabled = now.mode != 3, now.mode == 3

    return update


sample = rg.Sample(build, camera=rg.Camera((0, 0.4, 2.4)).look_at((0, 0, 0)), modes=MODES, options=OPTIONS)

if __name__ == "__main__":
    sample.main()
