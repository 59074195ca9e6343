"""The showcase's scene: an arcade on a lake, round an armillary sphere. All its stonework is turned on one lathe."""

from typing import NamedTuple

import numpy as np
from _scenery import place
from pyglm import glm

import rendergraph as rg

CORE = (0, 2.75, 0)
BAYS, ARCADE_RADIUS, COLUMN_HEIGHT = 11, 8.0, 3.7
BAY_ANGLE = 0.32


class Material(NamedTuple):
    """Laid out as the struct of the same name in showcase/gbuffer.frag."""

    color: tuple[float, float, float]
    roughness: float = 0.5
    metal: float = 0
    glow: float = 0
    veins: float = 0
    kind: float = 0  # 1 for water, 2 for the sky


STONE = Material((0.78, 0.68, 0.56), 0.6, veins=0.5)
MARBLE = Material((0.8, 0.76, 0.7), 0.32, veins=1)
GOLD, COPPER = Material((1, 0.62, 0.2), 0.24, 1), Material((0.95, 0.5, 0.34), 0.35, 1)
SILVER = Material((0.92, 0.93, 0.95), 0.08, 1)
RED, JADE = Material((0.62, 0.02, 0.015), 0.14), Material((0.01, 0.33, 0.3), 0.18)
LAPIS = Material((0.02, 0.07, 0.5), 0.16)
FIRE, LANTERN = Material((1, 0.5, 0.17), glow=1), Material((1, 0.36, 0.08), glow=0.3)
WATER, SKY = Material((0.004, 0.022, 0.03), 0.1, kind=1), Material((0, 0, 0), kind=2)


def lathe(outline, sweep=2 * np.pi, segments=64, flutes=0):
    """Sweep a line of (radius, height) points round the y axis, about -z. Its corners stay sharp."""
    ends = np.repeat(np.array(outline, float), 2, axis=0)[1:-1]
    angle = np.linspace(-sweep / 2, sweep / 2, segments + 1)[:, None]
    radius = ends[:, 0] * (1 - 0.05 * (1 - np.cos(flutes * angle)))
    position = np.dstack([radius * np.sin(angle), ends[:, 1] + 0 * angle, -radius * np.cos(angle)])
    along = np.repeat(position[:, 1::2] - position[:, ::2], 2, axis=1)
    normal = np.cross(along, np.gradient(position, axis=0, edge_order=2))
    normal /= np.linalg.norm(normal, axis=2, keepdims=True)
    corner = (np.arange(segments)[:, None] * len(ends) + np.arange(0, len(ends), 2)).reshape(-1, 1)
    indices = corner + np.array([0, 1, len(ends), len(ends), 1, len(ends) + 1])
    return rg.Mesh(indices.ravel(), position=position.reshape(-1, 3), normal=normal.reshape(-1, 3))


def stairs(*steps):
    """The outline of round steps, from the (radius, top) of each, with worn edges."""
    outline, floor = [], 0
    for radius, top in steps:
        outline += [(radius, floor), (radius, top - 0.025), (radius - 0.025, top)]
        floor = top
    return [*outline, (0.001, floor)]


def ring(inner, outer, low, high):
    return [(inner, low), (outer, low), (outer, high), (inner, high), (inner, low)]


def meshes():
    span = ARCADE_RADIUS * np.sin(BAY_ANGLE / 2)
    moulding = [(-0.24, -0.26), (0.1, -0.26), (0.1, -0.32), (0.22, -0.32)]
    moulding += [(radius, -side) for radius, side in reversed(moulding)] + moulding[:1]
    stem = [(0.3, 0.2), (0.16, 0.36), (0.1, 0.6), (0.2, 0.7), (0.08, 0.78), (0.06, 0.95)]
    return {
        "ball": rg.shapes.sphere(segments=40),
        "bead": rg.shapes.sphere(segments=16),
        "block": rg.shapes.cube(),
        "water": rg.shapes.plane(segments=16),  # a triangle 800 m long loses its depth when it is clipped
        "dais": lathe(stairs((3.7, 0.16), (3.05, 0.32), (2.4, 0.48), (1.0, 0.62)), segments=96),
        "stand": lathe([*stairs((0.62, 0.08), (0.5, 0.16))[:-1], *stem]),
        "band": lathe(ring(0.95, 1, -0.055, 0.055), segments=96),
        "walk": lathe(ring(ARCADE_RADIUS - 0.8, ARCADE_RADIUS + 0.8, 0, 0.2), BAY_ANGLE * (BAYS + 1)),
        "shaft": lathe([(0.27, 0), (0.26, 0.4), (0.22, 1)], segments=56, flutes=14),
        "foot": lathe(stairs((0.37, 0.1), (0.3, 0.15), (0.33, 0.22)), segments=20),
        "arch": lathe([(span + radius, side) for radius, side in moulding], np.pi, 24),
    }


def things(time):
    """Each thing's mesh, material and model matrix. The last two are the sky and the water."""
    yield from [("dais", MARBLE, glm.mat4()), ("walk", STONE, glm.mat4()), ("stand", GOLD, place((0, 0.62, 0), 0.85))]
    for column in range(BAYS + 1):
        spot = glm.rotate((column - BAYS / 2) * BAY_ANGLE, (0, 1, 0)) @ place((0, 0, -ARCADE_RADIUS))
        yield "block", STONE, spot @ place((0, 0.4, 0), (0.8, 0.4, 0.8))
        yield "foot", STONE, spot @ place((0, 0.6, 0))
        yield "shaft", STONE, spot @ place((0, 0.6, 0), (1, COLUMN_HEIGHT - 0.8, 1))
        yield "foot", GOLD, spot @ place((0, COLUMN_HEIGHT - 0.16, 0), turn=np.pi, axis=(1, 0, 0))
        yield "block", STONE, spot @ place((0, COLUMN_HEIGHT - 0.08, 0), (0.8, 0.16, 0.8))
    for bay in range(BAYS):
        middle = (0, COLUMN_HEIGHT, -ARCADE_RADIUS * np.cos(BAY_ANGLE / 2))
        upright = place(middle, turn=np.pi / 2, axis=(1, 0, 0))
        yield "arch", STONE, glm.rotate((bay - (BAYS - 1) / 2) * BAY_ANGLE, (0, 1, 0)) @ upright

    gimbal = place(CORE, turn=0.9 + 0.15 * time)
    for radius, tilt, metal in [(1.4, 1.57, GOLD), (1.27, 1.1, GOLD), (1.08, 0.9, COPPER), (0.88, 1.3, GOLD)]:
        gimbal = gimbal @ glm.rotate(tilt, (1, 0, 0))
        yield "band", metal, gimbal @ glm.scale(glm.vec3(radius, 1.3, radius))
        gimbal = gimbal @ glm.rotate(0.8 + 0.2 * time / radius, (0, 1, 0))
    yield "ball", FIRE, place(CORE, 0.33)

    balls = [(RED, 1.75, 0.48, -0.95, 0.52), (SILVER, 1.75, 0.48, 1.5, 0.6), (JADE, 2.72, 0.32, 0.72, 0.33)]
    balls += [(GOLD, 2.72, 0.32, -0.2, 0.27), (LAPIS, 3.36, 0.16, -0.72, 0.27), (MARBLE, 1.7, 0.48, 0.35, 0.22)]
    for material, distance, floor, bearing, size in balls:
        yield "ball", material, place((distance * np.sin(bearing), floor + size, distance * np.cos(bearing)), size)
    for lantern in range(18):
        bearing, distance = 2.4 * lantern + 0.01 * time, 4.3 + 2.4 * (0.618 * lantern % 1)
        height = 0.07 + 0.01 * np.sin(time + lantern)
        yield "bead", LANTERN, place((distance * np.sin(bearing), height, distance * np.cos(bearing)), 0.06)

    yield from [("bead", SKY, glm.scale(glm.vec3(400))), ("water", WATER, glm.scale(glm.vec3(800)))]
