"""Mesh shaders: a knot in small pieces, of which a task shader keeps those that can be seen.

`rg.meshlets` cuts the mesh up, and gives each piece a sphere around it and a cone around its normals. Each thread of
the task stage tests one piece against the camera's planes, and against facing away. Then a group of the mesh stage
outputs the triangles of each piece that is left. Mode 3 culls for an eye that goes round, to show what is missing.
"""

import numpy as np
from _scenery import frustum_planes

import rendergraph as rg

MODES = ["meshlets", "shaded", "culled for another eye", "not culled"]
GROUP = 32  # threads of the task stage
VERTEX = [("position", "f4", 3), ("normal", "f4", 3)]


def knot(along=900, around=64):
    """A fluted tube round a trefoil."""
    t, angle = np.meshgrid(*(np.linspace(0, 2 * np.pi, n, endpoint=False) for n in (along, around)), indexing="ij")
    center = np.stack([(2 + np.cos(3 * t)) * np.cos(2 * t), (2 + np.cos(3 * t)) * np.sin(2 * t), np.sin(3 * t)], -1)
    ahead = np.roll(center, -1, 0) - np.roll(center, 1, 0)
    side = unit(np.cross(ahead, (0, 0, 1)))
    outward = np.cos(angle)[..., None] * side + np.sin(angle)[..., None] * unit(np.cross(side, ahead))
    points = center + outward * (0.55 + 0.012 * np.sin(8 * angle + 30 * t))[..., None]
    normals = unit(np.cross(*(np.roll(points, -1, axis) - np.roll(points, 1, axis) for axis in (0, 1))))
    a = np.arange(along * around).reshape(along, around)
    b, c, d = np.roll(a, -1, 0), np.roll(a, (-1, -1), (0, 1)), np.roll(a, -1, 1)
    indices = np.stack([a, b, c, a, c, d], -1).ravel()
    return rg.Mesh(indices, position=points.reshape(-1, 3), normal=normals.reshape(-1, 3))


def unit(vectors):
    return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True)


def build(graph, shaders):
    graph.image("screen", "rgba8_srgb", clear=(0.012, 0.016, 0.035, 1))
    graph.image("depth", "depth")
    mesh = knot()
    pieces = rg.meshlets(mesh)
    points = np.zeros(len(mesh.attributes["position"]), VERTEX)
    points["position"], points["normal"] = mesh.attributes["position"], mesh.attributes["normal"]
    for name in ("ranges", "vertices", "triangles", "spheres", "cones"):
        graph.buffer(name, getattr(pieces, name))
    graph.buffer("points", points)
    graph.buffer("kept", np.zeros(1, np.uint32), persistent=False)  # counts the meshlets that are drawn

    folder = shaders / "meshlets"
    pipeline = rg.Pipeline(task=folder / "cull.task", mesh=folder / "piece.mesh", fragment=folder / "lit.frag")
    scene = graph.render_pass("knot", color="screen", depth="depth")
    scene.draw(pipeline, groups=-(-len(pieces) // GROUP))

    def update(now):
        scene["view_projection"] = matrix = now.camera.projection(now.size) @ now.camera.view
        scene["eye"], scene["planes"] = now.camera.position, frustum_planes(matrix)
        circling = 9 * np.array([np.sin(0.7 * now.time + 1), 0.2, np.cos(0.7 * now.time + 1)])
        scene["culling_eye"] = circling if now.mode == 3 else now.camera.position
        scene["keep_all"], scene["tinted"] = now.mode == 4, now.mode != 2

    return update


sample = rg.Sample(build, camera=rg.Camera((1.5, -2.5, 8), fov_y=0.8, speed=3).look_at((0.2, -0.2, 0)), modes=MODES)

if __name__ == "__main__":
    sample.main()
