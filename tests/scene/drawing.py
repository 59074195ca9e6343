"""What the tests of draw_scene share."""

from contextlib import contextmanager

import numpy as np

import rendergraph as rg

SIZE = 48, 36
K = np.array([[52.0, 0, 19.3], [0, 44, 21.6], [0, 0, 1]])
FACING = np.diag([1.0, -1, -1, 1])  # OpenCV's axes, for a camera that looks down -z
QUAD = rg.Mesh(
    [0, 1, 2, 0, 2, 3],
    position=[(-1.0, -1, 0), (1, -1, 0), (1, 1, 0), (-1, 1, 0)],
    normal=[(0.0, 0, 1)] * 4,
    texcoord=[(0.0, 1), (1, 1), (1, 0), (0, 0)],
)


def at(x=0, y=0, z=0, scale=1, turn=0):
    """`turn` is about y."""
    matrix, (cos, sin) = np.eye(4), (np.cos(turn), np.sin(turn))
    matrix[:3, :3] = np.array([[cos, 0, sin], [0, 1, 0], [-sin, 0, cos]]) * scale
    matrix[:3, 3] = x, y, z
    return matrix


def flat(color, **options):
    return rg.Material(color, unlit=True, **options)


def solid(*color):
    return rg.Texture(np.array([[color]], np.float32))


def rays():
    """In the world, for the camera of `drawing`. Each has a depth of 1."""
    u, v = np.meshgrid(np.arange(SIZE[0]), np.arange(SIZE[1]))
    return np.stack([u, v, np.ones_like(u)], -1) @ np.linalg.inv(K).T * (1, -1, -1)


def pixel(x, y, z):
    """The row and column that show a point."""
    u, v, w = K @ (x, -y, -z)
    return round(v / w), round(u / w)


class Shots:
    def __init__(self, graph, view, renderer):
        self.graph, self.view, self.renderer = graph, view, renderer

    def __call__(self, *parts):
        names = [part if part == "screen" else f"scene/{part}" for part in parts or ["hdr"]]
        frame = self.renderer.render(names)
        arrays = [frame[name].astype(float) for name in names]
        return arrays if len(arrays) > 1 else arrays[0]


@contextmanager
def drawing(device, scene, space="default", **options):
    """The camera stands at the origin and looks down -z."""
    graph = rg.Graph(space=space)
    view = rg.draw_scene(graph, scene, **{"tables": "texture_tables" in device.features, "shadows": 256} | options)
    view.camera = rg.Camera.from_intrinsics(K, SIZE, FACING)
    with rg.Renderer(graph, SIZE, device=device) as renderer:
        yield Shots(graph, view, renderer)
