"""Generated textures and scenery that the samples share. Pictures are (size, size, 3) uint8 arrays that tile."""

from functools import cache

import numpy as np
from pyglm import glm

import rendergraph as rg

BACKGROUND = (0.1, 0.1, 0.1, 1)
TILED = rg.Sampler("linear", "repeat", anisotropy=8)

# The courtyard of the first lessons: two marble cubes on a metal floor. The floor sits a hair below the cubes, so that
# it does not fight with their undersides for the same depth.
COURTYARD_CAMERA = rg.Camera((-1, 1, 4), yaw=glm.radians(-75), pitch=glm.radians(-15), fov_y=glm.radians(45))
CUBE_MODELS = [glm.translate(glm.vec3(-1, 0, -1)), glm.translate(glm.vec3(2, 0, 0))]
FLOOR_MODEL = glm.translate(glm.vec3(0, -0.5001, 0))


def courtyard():
    """The floor, then the two cubes: each a mesh and the values that common/unlit.hlsl needs for it."""
    cube, stone = rg.shapes.cube(), rg.Texture(marble())
    floor = rg.shapes.plane(10, repeat=2), {"model": FLOOR_MODEL, "albedo": rg.Texture(metal()), "tiled": TILED}
    return [floor, *((cube, {"model": model, "albedo": stone, "tiled": TILED}) for model in CUBE_MODELS)]


@cache
def marble(size=256):
    """Pale stone with dark veins: stripes, bent by noise."""
    v, u = texel_centers(size)
    bend = noise(size, seed=3, roughness=1.9)
    veins = np.exp(-5 * np.abs(np.sin(np.pi * (2 * u + v + 0.45 * bend))))
    threads = np.exp(-12 * np.abs(np.sin(np.pi * (u - 3 * v + 0.7 * noise(size, seed=4, roughness=1.9)))))
    darkness = 0.1 + 0.06 * noise(size, seed=5, roughness=1.3) + 0.7 * veins + 0.3 * threads
    return to_bytes(mix((0.95, 0.94, 0.91), (0.27, 0.29, 0.34), darkness))


@cache
def metal(size=512, plates=4):
    """Worn steel plates with a rivet in each corner."""
    v, u = texel_centers(size) * plates
    x, y = np.abs(u % 1 - 0.5), np.abs(v % 1 - 0.5)  # from the middle of each plate
    tone = np.random.default_rng(7).uniform(0.38, 0.52, (plates, plates))[v.astype(int), u.astype(int)]
    tone += 0.025 * noise(size, seed=8, roughness=1.3)
    tone += 0.25 * smoothstep(0.04, 0.02, np.hypot(x - 0.4, y - 0.4))
    tone *= 1 - 0.55 * smoothstep(0.475, 0.495, np.maximum(x, y))
    return to_bytes(tone[..., None] * (0.92, 0.97, 1.05))


def noise(size, seed, roughness=1.5):
    """Clouds that tile, with mean 0 and deviation 1. Detail fades with frequency to the power of `roughness`."""
    frequency = np.hypot(*np.meshgrid(np.fft.rfftfreq(size), np.fft.fftfreq(size)))
    frequency[0, 0] = np.inf
    white = np.random.default_rng(seed).random((size, size))
    clouds = np.fft.irfft2(np.fft.rfft2(white) / frequency**roughness, (size, size))
    return clouds / clouds.std()


def texel_centers(size):
    """v and u of every texel."""
    return (np.mgrid[:size, :size] + 0.5) / size


def smoothstep(start, end, x):
    t = np.clip((x - start) / (end - start), 0, 1)
    return t * t * (3 - 2 * t)


def mix(first, second, amount):
    """A picture that goes from one colour to another as `amount` goes from 0 to 1."""
    return first + np.subtract(second, first) * np.clip(amount, 0, 1)[..., None]


def to_bytes(picture):
    return np.rint(np.clip(picture, 0, 1) * 255).astype(np.uint8)
