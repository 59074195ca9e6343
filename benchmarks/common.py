"""Inputs, shaders and numpy reference pictures shared by every peer.

A peer module has a class `Peer` with `version`, `device`, `drain()` and one method per workload: `chain` (W1), `draws`
(W2), `readback` (W3, and W4 with its first variant) and `stream` (W5). Each takes `Sizes` and yields `(variant, Run)`.
Row 0 of every picture is clip y = -1, and matrices are column-major.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np


@dataclass(frozen=True)
class Run:
    frame: Callable  # frame(data) issues one frame; in W3 and W5 it returns a finished picture
    read: Callable | None = None  # W1, W2: the picture of the last frame issued, (h, w, 4) uint8
    lag: int = 0  # W3, W5: frame() returns the picture from this many frames ago
    prepare: Callable | None = None  # turns the list of inputs into the peer's own convention, before the timing


@dataclass(frozen=True)
class Sizes:
    passes: int = 32
    chain: int = 256
    objects: int = 10_000
    scene: tuple = (1280, 720)
    readback: tuple = (1920, 1080)


def sizes_for(quick, scale):
    sizes = Sizes(passes=320, objects=100_000, readback=(3840, 2160)) if scale else Sizes()
    return replace(sizes, chain=32, scene=(320, 180), readback=(640, 360)) if quick else sizes  # same call counts


PERIOD = 7  # inputs repeat with this period; coprime with every ring size in use


# ---- inputs: made before timing, so that numpy's own work is not measured ----


def params(i):
    """The vec4 uniform of frame i: (blur strength, phase, 0, 0)."""
    return np.array([0.02 + 0.14 * i, i / PERIOD, 0, 0], "f4")


def seed_image(n):
    blocks = np.random.default_rng(1).integers(0, 256, (n // 8, n // 8, 4), dtype="u1")
    blocks[..., 3] = 255
    return np.ascontiguousarray(blocks.repeat(8, 0).repeat(8, 1))


def video_frame(size, i):
    """The picture that goes into frame i of W5."""
    return np.random.default_rng(i).integers(0, 256, (size[1], size[0], 4), dtype="u1")


def meshes():
    """Polygons of 3, 4, 5 and 6 sides in shared buffers.

    Returns vertices (xyz, rgb), uint32 indices and (first_index, index_count) per mesh.
    """
    colours = [(1, 0.2, 0.2), (0.2, 1, 0.2), (0.2, 0.4, 1), (1, 1, 0.2)]
    vertices, indices, ranges = [], [], []
    for sides, colour in zip((3, 4, 5, 6), colours, strict=True):
        base = len(vertices)
        ranges.append((len(indices), 3 * (sides - 2)))
        angles = np.arange(sides) * 2 * np.pi / sides
        vertices += [(np.cos(a), np.sin(a), 0, *colour) for a in angles]
        for k in range(1, sides - 1):
            indices += [base, base + k, base + k + 1]
    return np.array(vertices, "f4"), np.array(indices, "u4"), ranges


def transforms(n, i):
    """(n, 4, 4) column-major matrices of frame i; object k uses mesh k % 4."""
    rng = np.random.default_rng(2)
    xy, z = rng.uniform(-1, 1, (n, 2)), 0.1 + 0.8 * rng.permutation(n) / n
    angle = rng.uniform(0, 6.28, n) + 0.4 * i
    c, s = 0.02 * np.cos(angle), 0.02 * np.sin(angle)
    m = np.zeros((n, 4, 4), "f4")
    m[:, 0, 0], m[:, 0, 1], m[:, 1, 0], m[:, 1, 1] = c, s, -s, c
    m[:, 2, 2] = m[:, 3, 3] = 1
    m[:, 3, :2], m[:, 3, 2] = xy + 0.02 * i, z
    return m


def indirect_commands(n):
    """One indexed indirect command per object; first_instance is the object's number."""
    first, count = np.array(meshes()[2], "u4")[np.arange(n) % 4].T
    return np.stack([count, np.ones(n), first, np.zeros(n), np.arange(n)], 1).astype("u4")


# ---- GLSL bodies; each GLSL peer puts its own declarations in front ----

FULLSCREEN = """
void main() { gl_Position = vec4((VERTEX & 1) * 4 - 1, (VERTEX & 2) * 2 - 1, 0, 1); }"""
BLUR = """
void main() {
    ivec2 p = ivec2(gl_FragCoord.xy), top = textureSize(src, 0) - 1;
    vec4 sum = vec4(0);
    for (int y = -1; y <= 1; y++) for (int x = -1; x <= 1; x++)
        sum += texelFetch(src, clamp(p + ivec2(x, y), ivec2(0), top), 0);
    colour = mix(texelFetch(src, p, 0), sum / 9.0, params.x);
}"""
INVERT = """
void main() { colour = vec4(1.0 - texelFetch(src, ivec2(gl_FragCoord.xy), 0).rgb, 1); }"""
MIRROR = """
void main() {
    ivec2 p = ivec2(gl_FragCoord.xy);
    colour = texelFetch(src, ivec2(textureSize(src, 0).x - 1 - p.x, p.y), 0).bgra;
}"""
PATTERN = """
void main() { colour = vec4(vec2(ivec2(gl_FragCoord.xy) & 255) / 255.0, params.y, 1); }"""
MESH = """
layout(location = 0) in vec3 position;
layout(location = 1) in vec3 rgb;
VARYING out vec3 tint;
void main() { gl_Position = MODEL * vec4(position, 1); tint = rgb * (1.0 - gl_Position.z); }"""
FLAT = """
VARYING in vec3 tint;
void main() { colour = vec4(tint, 1); }"""


# ---- reference pictures, in numpy alone ----


def round_through_12_bits(levels):
    """Vulkan lets a device store either of the two nearest levels. This is the one that NVIDIA's take."""
    return (np.minimum(levels / 255 * 4096, 4095) // 1 * 255 + 2047) // 4096


def reference_chain(sizes, i, to_level=np.rint):
    n, k = sizes.chain, params(i)[0]
    image = seed_image(n).astype("f4")
    for _ in range(sizes.passes):
        padded = np.pad(image, ((1, 1), (1, 1), (0, 0)), "edge")
        mean = sum(padded[y : y + n, x : x + n] for y in range(3) for x in range(3)) / 9
        image = to_level(image + (mean - image) * k)
    return image.astype("u1")


def reference_draws(sizes, i):
    (w, h), (vertices, indices, ranges) = sizes.scene, meshes()
    shapes = [vertices[np.unique(indices[first : first + count])] for first, count in ranges]
    models, image = transforms(sizes.objects, i), np.zeros((h, w, 3), "f4")
    for k in np.argsort(-models[:, 3, 2]):  # flat convex shapes: paint far to near
        m, shape = models[k], shapes[k % 4]
        a = (shape[:, :2] @ m[:2, :2] + m[3, :2] + 1) * (w / 2, h / 2)
        (x0, y0), (x1, y1) = (np.clip(v, 0, (w, h)).astype(int) for v in (a.min(0), a.max(0) + 1))
        x, y = np.arange(x0, x1) + 0.5, np.arange(y0, y1)[:, None] + 0.5
        ax, ay = a.T[:, :, None, None]
        ex, ey = (np.roll(a, -1, 0) - a).T[:, :, None, None]
        inside = (ex * (y - ay) - ey * (x - ax) >= 0).all(0)
        image[y0:y1, x0:x1][inside] = shape[0, 3:] * (1 - m[3, 2])
    return np.dstack([255 - np.rint(image * 255), np.full((h, w), 255)]).astype("u1")


def reference_readback(sizes, i):
    w, h = sizes.readback
    image = np.full((h, w, 4), 255, "u1")
    image[..., 0] -= (np.arange(w) & 255).astype("u1")
    image[..., 1] -= (np.arange(h) & 255).astype("u1")[:, None]
    image[..., 2] -= np.uint8(round(float(params(i)[1]) * 255))
    return image


def reference_stream(sizes, i):
    """MIRROR, then INVERT."""
    image = 255 - video_frame(sizes.readback, i)[:, ::-1, [2, 1, 0, 3]]
    image[..., 3] = 255
    return image


@dataclass(frozen=True)
class Workload:
    method: str
    make_input: Callable
    references: list[Callable]  # a picture must match one of them
    tolerance: int  # per channel, of 255


CHAINS = [reference_chain, partial(reference_chain, to_level=round_through_12_bits)]  # it rounds after every pass
WORKLOADS = {
    "W1": Workload("chain", lambda sizes, i: params(i), CHAINS, 10),
    "W2": Workload("draws", lambda sizes, i: transforms(sizes.objects, i), [reference_draws], 2),
    "W3": Workload("readback", lambda sizes, i: params(i), [reference_readback], 1),
    "W5": Workload("stream", lambda sizes, i: video_frame(sizes.readback, i), [reference_stream], 1),
}
