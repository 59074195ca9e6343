"""Normal maps and parallax: a wall of two triangles that looks like bricks.

A normal map tilts the normal at each texel. It is stored relative to the surface, so the mesh's `tangent` is needed to
say which way is right and which is up. Parallax goes further and moves the texture coordinate to where the eye's ray
would meet the real, uneven surface: in one guess, or by stepping along the ray, which lets bricks hide the mortar.
"""

import math

import numpy as np
from _assets import to_bytes
from _scenery import bricks, place, thing

import rendergraph as rg

MODES = ["flat", "normal map", "parallax", "parallax occlusion"]
RELIEF = 0.022  # from the mortar to the face of a brick, as a share of the texture's width


def normal_map(height):
    """x is to the right, y is up and z is out of the wall, each stored as 0 to 1."""
    down, right = ((np.roll(height, -1, axis) - np.roll(height, 1, axis)) * len(height) * RELIEF / 2 for axis in (0, 1))
    normal = np.dstack([-right, down, np.ones_like(height)])
    return to_bytes(0.5 + 0.5 * normal / np.linalg.norm(normal, axis=2, keepdims=True))


def lamp_position(time):
    return 0.9 * math.cos(0.6 * time) - 0.6, 0.5 * math.sin(0.6 * time), 0.7


def build(graph, shaders):
    graph.image("screen", "rgba8_srgb")
    graph.image("depth", "depth")

    color, height = bricks()
    wall = thing(place((0, 0, 0), turn=math.pi / 2, axis=(1, 0, 0)), picture=color)
    # These two hold numbers, not colours, so they are not sRGB.
    wall |= {"normals": rg.Texture(normal_map(height)), "heights": rg.Texture(to_bytes(height)), "relief": RELIEF}

    scene = graph.render_pass("scene", color="screen", depth="depth")
    scene.draw(rg.Pipeline(shaders / "normal_mapping/wall.hlsl"), rg.shapes.plane(24, repeat=12), bind=wall)
    bulb = scene.draw(rg.Pipeline(shaders / "common/lamp.hlsl"), rg.shapes.sphere(0.03), bind={"tint": (1, 0.8, 0.5)})

    def update(now):
        graph["view"], graph["projection"] = now.camera.view, now.camera.projection(now.size)
        lamp = lamp_position(now.time)
        scene["lamp"], scene["mode"], bulb["model"] = lamp, now.mode, place(lamp)

    return update


sample = rg.Sample(build, camera=rg.Camera((1.6, 0.1, 1.9), speed=1).look_at((0, 0, 0)), modes=MODES, mode=4)

if __name__ == "__main__":
    sample.main()
