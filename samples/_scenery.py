"""Materials, a landscape and a way to place things, for the lessons. Colour pictures are sRGB."""

from functools import cache

import numpy as np
from _assets import mix, noise, smoothstep, texel_centers, to_bytes
from pyglm import glm

import rendergraph as rg

# Colours to multiply by are linear.
CORAL, AMBER, TEAL = (0.85, 0.16, 0.1), (0.95, 0.5, 0.05), (0.02, 0.45, 0.42)
BLUE, PLUM, WHITE = (0.06, 0.22, 0.8), (0.4, 0.1, 0.55), (1.0, 1.0, 1.0)
PALETTE = [CORAL, AMBER, TEAL, BLUE, PLUM]

BLANK = rg.Texture(np.full((1, 1, 3), 255, np.uint8))
REPEAT = rg.Sampler("linear", "repeat", anisotropy=8)
LOW_SUN = glm.normalize(glm.vec3(-0.55, 0.17, -0.8))


def place(position, scale=1.0, turn=0.0, axis=(0, 1, 0)):
    """A model matrix: scale, then turn by an angle in radians, then move."""
    return glm.translate(glm.vec3(position)) @ glm.rotate(turn, glm.vec3(axis)) @ glm.scale(glm.vec3(scale))


def thing(model, tint=WHITE, picture=None):
    """The values that common/mesh.hlsli needs for one object."""
    albedo = BLANK if picture is None else rg.Texture(picture, srgb=True)
    return {"model": model, "tint": tint, "albedo": albedo, "wrapping": REPEAT}


def frustum_planes(matrix):
    """Six planes with unit normals that point inwards. In clip space they are -w <= x, y <= w and 0 <= z <= w."""
    x, y, z, w = np.array(matrix)
    planes = np.array([w + x, w - x, w + y, w - y, z, w - z])
    return planes / np.linalg.norm(planes[:, :3], axis=1, keepdims=True)


def rainbow(hue):
    """Bright linear colours, once round the colour wheel as `hue` goes from 0 to 1."""
    return (0.5 + 0.5 * np.cos(2 * np.pi * (np.asarray(hue)[..., None] - (0, 1 / 3, 2 / 3)))) ** 2


@cache
def tiles(size=256, dark=(0.7, 0.68, 0.65)):
    """Two by two stone tiles, pale and dark."""
    v, u = texel_centers(size) * 2
    joint = smoothstep(0.48, 0.495, np.maximum(np.abs(u % 1 - 0.5), np.abs(v % 1 - 0.5)))
    tone = (1 + 0.015 * noise(size, seed=11, roughness=1.2)) * (1 - 0.25 * joint)
    return to_bytes(mix((0.84, 0.81, 0.76), dark, (u // 1 + v // 1) % 2) * tone[..., None])


@cache
def planks(size=512, boards=8):
    """Oak floorboards."""
    v, u = texel_centers(size)
    board, random = (u * boards).astype(int), np.random.default_rng(12)
    along = (v + random.random(boards)[board]) % 1
    grain = np.sin(2 * np.pi * (u * 56 + 0.5 * noise(size, seed=13, roughness=2.2) + board * 0.37))
    shade = random.uniform(0.25, 0.75, boards)[board] + 0.08 * grain + 0.06 * noise(size, seed=14, roughness=0.8)
    gap = smoothstep(0.46, 0.495, np.abs(u * boards % 1 - 0.5)) + smoothstep(0.495, 0.5, np.abs(along - 0.5))
    return to_bytes(mix((0.8, 0.63, 0.43), (0.55, 0.37, 0.22), shade) * (1 - 0.5 * np.minimum(gap, 1))[..., None])


@cache
def bricks(size=512, rows=8, columns=4):
    """A wall's colour, and its height from 0 in the mortar to 1."""
    v, u = texel_centers(size)
    row = (v * rows).astype(int)
    along = (u * columns + row % 2 / 2) % columns
    to_edge = np.minimum((0.5 - np.abs(along % 1 - 0.5)) / columns, (0.5 - np.abs(v * rows % 1 - 0.5)) / rows)
    face = smoothstep(0.003, 0.018, to_edge + 0.0014 * noise(size, seed=15, roughness=1.4))
    shade, proud = np.random.default_rng(16).random((2, rows, columns))[:, row, along.astype(int)]
    rough = noise(size, seed=17, roughness=1.35)
    clay = mix((0.76, 0.42, 0.29), (0.53, 0.25, 0.2), shade + 0.15 * rough)
    color = mix((0.56, 0.53, 0.49), clay, smoothstep(0.05, 0.4, face))
    return to_bytes(color), np.clip(face * (0.7 + 0.2 * proud) + 0.035 * rough + 0.04, 0, 1)


@cache
def grass(size=256):
    """A tuft, in RGBA. Where it is transparent it is still green, so that filtering leaves no dark fringe."""
    v, u = texel_centers(size)
    up, random = 1 - v, np.random.default_rng(18)
    alpha, shade = np.zeros((2, size, size))
    for root, height, tone in random.uniform((-1, 0.45, 0), (1, 0.97, 0.4), (26, 3)):
        middle = 0.5 + 0.14 * root + (0.3 * root + random.uniform(-0.05, 0.05)) * (up / height) ** 2
        blade = np.abs(u - middle) < 0.02 * (1 - (up / height) ** 2)
        alpha[blade], shade[blade] = 1, tone
    return to_bytes(np.dstack([mix((0.13, 0.3, 0.1), (0.62, 0.78, 0.25), 0.8 * up + shade), alpha]))


@cache
def landscape_cube(size=512):
    """The six faces of a cube texture that shows `landscape`."""
    v, u = np.float32(texel_centers(size) * 2 - 1)
    rays = np.dstack([u, -v, -np.ones_like(u)])
    rays /= np.linalg.norm(rays, axis=2, keepdims=True)
    return np.stack([to_bytes(landscape(rays @ np.array(view)[:3, :3])) for view in rg.cube_views((0, 0, 0))])


def landscape(direction):
    """The colour seen in each unit direction: mountains round a lake, at sunset."""
    x, y, z = np.moveaxis(direction, -1, 0)
    up, bearing = np.abs(y), np.arctan2(z, x) / (2 * np.pi)  # the lake mirrors what is above it
    to_sun = np.maximum(1 - (x * LOW_SUN.x + up * LOW_SUN.y + z * LOW_SUN.z), 0)
    glow = np.exp(-3 * to_sun)
    color = mix(mix((0.93, 0.66, 0.62), (1, 0.72, 0.36), glow), (0.13, 0.3, 0.62), 1.15 * up**0.65)
    clouds = smoothstep(0.2, 1.7, _lookup(_clouds(), 0.13 * x / (up + 0.2), 0.22 * z / (up + 0.2)))
    color = mix(color, mix((0.95, 0.76, 0.76), (1, 0.87, 0.62), glow), 0.85 * clouds * smoothstep(0.03, 0.25, up))
    color = mix(color, (1, 0.97, 0.85), 1.4 * np.exp(-900 * to_sun) + 0.55 * np.exp(-40 * to_sun))
    ridges = {0.1: (0.56, 0.44, 0.58), 0.06: (0.33, 0.28, 0.47), 0.025: (0.15, 0.16, 0.3)}
    for ridge, (height, rock) in enumerate(ridges.items()):
        crest = height * (1 + 0.35 * _lookup(_clouds(), 2 * bearing, np.float32(0.3 * ridge)))
        color = mix(color, rock, smoothstep(0.002, -0.002, up - crest))
    return mix(color, (0.03, 0.14, 0.24), (y < 0) * (0.25 + 0.7 * up))


@cache
def _clouds():
    return noise(512, seed=21, roughness=1.6)


def _lookup(picture, u, v):
    """Bilinear samples of a square picture that repeats."""
    size = len(picture)
    (x, right), (y, down) = np.divmod(u * size, 1), np.divmod(v * size, 1)
    x, y = x.astype(int) % size, y.astype(int) % size
    rows = [picture[row, x - 1] * (1 - right) + picture[row, x] * right for row in (y - 1, y)]
    return rows[0] * (1 - down) + rows[1] * down
