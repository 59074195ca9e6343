"""A large scene into numpy, beside pyrender and pygfx: python benchmarks/scenes.py [--tiny] [ROW ...]

5,000 nodes share 200 meshes of 400 triangles, each with a textured PBR material, under a sun and an even ambient light,
with no shadows. In each frame the camera and 500 nodes move, and 640x480 colour and depth arrive in numpy before the
next one starts. Each row runs in a process of its own. Its first frame counts from before the library is imported.
Its second frame must show what the first row's shows. `--tiny` is for software drivers.

    pip install pygfx trimesh scipy networkx imageio six PyOpenGL && pip install --no-deps pyrender
"""

import argparse
import itertools
import math
import os
import subprocess
import sys
import tempfile
import time
import types
from functools import partial
from pathlib import Path

import egl
import numpy as np

SIZE, FOV_Y, NEAR, FAR = (640, 480), 0.8, 1.0, 100.0
SUN, AMBIENT = 3.0, 0.2
CHECKED_FRAME = 16  # by which all that moves is far from where it began


class Field:
    """Ellipsoids in a slab. Node `n` has the shape and the picture `n % kinds`, and the first tenth of them move."""

    def __init__(self, nodes, kinds):
        random, self.kinds, self.moving = np.random.default_rng(1), kinds, nodes // 10
        self.uv = np.mgrid[0:1:11j, 0:1:21j].reshape(2, -1)[::-1].T.astype("f4", order="C")
        around, down = (self.uv * (math.tau, math.pi)).T
        ball = np.column_stack([np.sin(down) * np.cos(around), np.cos(down), np.sin(down) * np.sin(around)])
        quads = np.arange(11 * 21).reshape(11, 21)[:-1, :-1].reshape(-1, 1)
        self.faces = (quads + np.array([0, 1, 21, 1, 22, 21])).reshape(-1, 3).astype("u4")
        radii = random.uniform(0.2, 0.5, (kinds, 1, 3)) * math.sqrt(5000 / nodes)
        self.positions, normals = (ball * radii).astype("f4"), ball / radii
        self.normals = (normals / np.linalg.norm(normals, axis=2, keepdims=True)).astype("f4")
        self.pictures = random.integers(0, 256, (kinds, 8, 8, 4), "u1").repeat(32, 1).repeat(32, 2)
        self.pictures[..., 3] = 255
        self.poses = np.tile(np.eye(4, dtype="f4"), (nodes, 1, 1))
        self.poses[:, :3, 3] = random.uniform((-20, -15, -10), (20, 15, 0), (nodes, 3))
        self._heights, self.eye = self.poses[: self.moving, 1, 3].copy(), np.eye(4)

    def move_to(self, frame):
        self.poses[: self.moving, 1, 3] = self._heights + 3 * math.sin(frame / 10)
        self.eye[:3, 3] = math.sin(frame / 10), 0, 40

    def parts(self):
        return zip(self.positions, self.normals, self.pictures, strict=True)

    def poses_of(self, kind):
        return self.poses[kind :: self.kinds]


# Each row gives what it runs on, and a function that draws the field as it is now. Depth is 0 where nothing was hit.


def with_rendergraph(field, tables):
    import rendergraph as rg

    scene, graph = rg.Scene(), rg.Graph()
    parts = [
        rg.Primitive(
            rg.Mesh(field.faces, position=positions, normal=normals, texcoord=field.uv),
            rg.Material(color_map=rg.Texture(picture, srgb=True)),
        )
        for positions, normals, picture in field.parts()
    ]
    for part, pose in zip(itertools.cycle(parts), field.poses):
        scene.add(part, transform=pose)
    scene.add(light=rg.Light("directional", intensity=SUN))
    view = rg.draw_scene(graph, scene, outputs=["depth"], environment=AMBIENT, shadows=False, tables=tables)
    view.background = 0, 0, 0
    camera = view.camera = rg.Camera(fov_y=FOV_Y, near=NEAR, far=FAR)
    device, moving = rg.Device(), np.arange(field.moving)
    renderer = rg.Renderer(graph, SIZE, device=device)

    def draw():
        camera.position = field.eye[:3, 3]
        scene.set_transforms(moving, field.poses[: field.moving])
        frame = renderer.render(["screen", "scene/depth"])
        return frame["screen"], frame["scene/depth"]

    return device.info.name, draw


def with_pyrender(field, instanced):
    os.environ.update(PYOPENGL_PLATFORM="egl", EGL_DEVICE_ID=str(egl.device_index()))
    np.infty = np.inf  # it is older than numpy 2
    sys.modules["pyrender.viewer"] = types.SimpleNamespace(Viewer=None)  # which would need pyglet and X11
    import pyrender
    from OpenGL import GL

    scene = pyrender.Scene(bg_color=(0, 0, 0), ambient_light=[AMBIENT] * 3)
    parts = [
        pyrender.Primitive(
            positions,
            normals,
            texcoord_0=field.uv * (1, -1) + (0, 1),  # its v runs upwards
            indices=field.faces,
            material=pyrender.MetallicRoughnessMaterial(
                baseColorTexture=picture, metallicFactor=0, roughnessFactor=0.5
            ),
            poses=field.poses_of(kind) if instanced else None,
        )
        for kind, (positions, normals, picture) in enumerate(field.parts())
    ]
    meshes = [pyrender.Mesh([part]) for part in parts]
    placed = zip(meshes, itertools.repeat(np.eye(4))) if instanced else zip(itertools.cycle(meshes), field.poses)
    nodes = [scene.add(mesh, pose=pose) for mesh, pose in placed]
    camera = scene.add(pyrender.PerspectiveCamera(FOV_Y, NEAR, FAR))
    scene.add(pyrender.DirectionalLight(intensity=SUN))
    renderer = pyrender.OffscreenRenderer(*SIZE)

    def draw():
        scene.set_pose(camera, field.eye)
        renderer._platform.make_current()
        if not instanced:
            for node, pose in zip(nodes[: field.moving], field.poses, strict=False):
                scene.set_pose(node, pose)
        elif parts[0]._buffers:  # It uploads instances only once, so they are moved behind its back.
            for kind, part in enumerate(parts[: field.moving]):
                columns = field.poses_of(kind).transpose(0, 2, 1).copy()
                GL.glBindBuffer(GL.GL_ARRAY_BUFFER, part._buffers[1])
                GL.glBufferSubData(GL.GL_ARRAY_BUFFER, 0, columns.nbytes, columns)
        return renderer.render(scene)

    renderer._platform.make_current()
    return GL.glGetString(GL.GL_RENDERER).decode(), draw


def with_pygfx(field, instanced):
    import pygfx

    sun = pygfx.DirectionalLight(intensity=SUN)
    sun.local.position = 0, 0, 1
    parts = [
        (
            pygfx.Geometry(positions=positions, normals=normals, texcoords=field.uv, indices=field.faces),
            pygfx.MeshStandardMaterial(map=pygfx.Texture(picture, dim=2), roughness=0.5, side="front"),
        )
        for positions, normals, picture in field.parts()
    ]
    if instanced:
        nodes = [pygfx.InstancedMesh(*part, len(field.poses_of(kind))) for kind, part in enumerate(parts)]
    else:
        nodes = [pygfx.Mesh(*parts[n % field.kinds]) for n in range(len(field.poses))]

    def place(count):
        for n, pose in enumerate(field.poses[:count]):
            if instanced:
                nodes[n % field.kinds].set_matrix_at(n // field.kinds, pose)
            else:
                nodes[n].local.position = pose[:3, 3]

    place(len(field.poses))
    scene = pygfx.Scene().add(pygfx.AmbientLight(intensity=AMBIENT), sun, *nodes)
    camera = pygfx.PerspectiveCamera(math.degrees(FOV_Y), 1, depth_range=(NEAR, FAR))  # widened to the target's aspect
    renderer = pygfx.WgpuRenderer(pygfx.Texture(dim=2, size=(*SIZE, 1), format="4xu1"), pixel_ratio=1)

    def draw():
        camera.local.position = field.eye[:3, 3]
        place(field.moving)
        renderer.render(scene, camera, flush=False, clear=True)
        source = {"texture": renderer._blender.get_texture("depth")}  # it has no public way to read depth
        data = renderer.device.queue.read_texture(source, {"bytes_per_row": 4 * SIZE[0]}, (*SIZE, 1))
        z = np.frombuffer(data, "f4").reshape(SIZE[::-1])
        return renderer.snapshot(), np.where(z < 1, NEAR * FAR / (FAR - z * (FAR - NEAR)), 0)

    return renderer.device.adapter.info["device"], draw


# With the seconds that each may take.
ROWS = {
    "rendergraph": (partial(with_rendergraph, tables=True), 15),
    "rendergraph-no-tables": (partial(with_rendergraph, tables=False), 15),
    "pyrender-instanced": (partial(with_pyrender, instanced=True), 15),
    "pygfx-instanced": (partial(with_pygfx, instanced=True), 20),
    "pyrender": (partial(with_pyrender, instanced=False), 25),
    "pygfx": (partial(with_pygfx, instanced=False), 30),
}


def measure(row, field, seconds):
    field.move_to(0)
    start = time.perf_counter()
    device, draw = ROWS[row][0](field)
    draw()
    first = time.perf_counter() - start
    field.move_to(CHECKED_FRAME)
    color, depth = (np.array(each) for each in draw())
    ends = [time.perf_counter()]
    while len(ends) < 3 or ends[-1] - ends[0] < seconds:
        field.move_to(len(ends))
        draw()
        ends.append(time.perf_counter())
    rate = (len(ends) - 1) / (ends[-1] - ends[0])
    return {"device": device, "first": first, "rate": rate, "color": color[..., :3], "depth": depth}


def agreement(depth, other):
    """The share of the pixels that show a surface which `other` shows too, within a pixel: pyrender multisamples."""
    around = np.lib.stride_tricks.sliding_window_view(np.pad(other, 1), (3, 3))
    return (np.abs(around - depth[..., None, None]).min(axis=(2, 3)) < 0.01 * depth)[depth > 0].mean()


def compare(result, reference):
    """How well the surfaces agree, and the correlation of their colours, which each library tone-maps its own way."""
    one, other = result["depth"], reference["depth"]
    both = (one > 0) & (other > 0)
    if both.mean() < 0.1:
        return 0.0, 0.0
    colors = np.corrcoef(result["color"][both].ravel(), reference["color"][both].ravel())[0, 1]
    return min(agreement(one, other), agreement(other, one)), colors


def run_apart(row, tiny, folder):
    """The row's result, or why there is none."""
    file, limit = Path(folder, f"{row}.npz"), 120 if tiny else ROWS[row][1]
    command = [sys.executable, __file__, row, "--into", file, *["--tiny"] * tiny]
    try:
        process = subprocess.run(command, capture_output=True, text=True, timeout=limit)
    except subprocess.TimeoutExpired:
        return f"took more than {limit} s"
    if not file.exists():
        print(process.stderr[-2000:], file=sys.stderr)
        return f"failed with status {process.returncode}"
    with np.load(file) as result:
        return dict(result)


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("rows", nargs="*", metavar="ROW", help=f"some of {', '.join(ROWS)} (default: all)")
    parser.add_argument("--tiny", action="store_true", help="100 nodes and 20 materials")
    parser.add_argument("--into", help=argparse.SUPPRESS)
    args = parser.parse_args()
    if unknown := set(args.rows) - ROWS.keys():
        parser.error(f"there is no row {min(unknown)}")
    if args.into:
        field = Field(100, 20) if args.tiny else Field(5000, 200)
        np.savez(args.into, **measure(args.rows[0], field, 0.2 if args.tiny else 1.5))
        return 0
    print(
        "| Row | First frame | Frames a second | Same surfaces | Colours' correlation | Device |\n" + "|---" * 6 + "|"
    )
    reference, status = None, 0
    with tempfile.TemporaryDirectory() as folder:
        for row in args.rows or ROWS:
            if isinstance(result := run_apart(row, args.tiny, folder), str):
                print(f"| {row} | {result} |", flush=True)
                status = 1
                continue
            surfaces, colors = compare(result, reference := reference or result)
            right = surfaces > 0.98 and colors > 0.6
            status |= not right
            cells = (
                f"{result['first']:.2f} s | {result['rate']:.1f} | {surfaces:.1%} | {colors:.2f} | {result['device']}"
            )
            print(f"| {row} | {cells} |{'' if right else ' WRONG PICTURE'}", flush=True)
    return status


if __name__ == "__main__":
    sys.exit(main())
