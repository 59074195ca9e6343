"""Texture files, built byte by byte, and a way to see all that a shader gets from a texture."""

import struct
import zlib
from functools import cache

import numpy as np

import rendergraph as rg


def png(texels, colour_type, depth=16, *chunks):
    rows = b"".join(b"\0" + row.astype(">u2" if depth == 16 else "u1").tobytes() for row in texels)
    width = texels.shape[1] * 8 // min(depth, 8)
    header = struct.pack(">IIBB3x", width, len(texels), depth, colour_type)
    parts = [(b"IHDR", header), *chunks, (b"IDAT", zlib.compress(rows)), (b"IEND", b"")]
    framed = (
        struct.pack(">I", len(data)) + name + data + struct.pack(">I", zlib.crc32(name + data)) for name, data in parts
    )
    return b"\x89PNG\r\n\x1a\n" + b"".join(framed)


def dds(size, data, *, dxgi=None, code=b"", masks=None, flags=0x41, mips=1, layers=1, depth=0, cube=False, pitch=0):
    """`masks` are the bits of a texel, then the masks of red, green, blue and alpha."""
    pixel = struct.pack(
        "<2I4s5I", 32, flags if masks else 4, b"DX10" if dxgi is not None else code, *(masks or [0] * 5)
    )
    start = struct.pack("<4s7I44x", b"DDS ", 124, 0x1007 | 8 * bool(pitch), size[1], size[0], pitch, depth, mips)
    shape = struct.pack("<2I12x", 0x1000, 0xFE00 * cube | 0x200000 * bool(depth))
    extension = struct.pack("<5I", dxgi, 4 if depth else 3, 4 * cube, layers, 0) if dxgi is not None else b""
    return start + pixel + shape + extension + bytes(data)


def _keys(keys, order="<"):
    entries = (name.encode() + b"\0" + value.encode() + b"\0" for name, value in keys.items())
    return b"".join(struct.pack(order + "I", len(each)) + each + bytes(-len(each) % 4) for each in entries)


def ktx2(number, size, levels, *, depth=0, layers=0, faces=1, scheme=0, model=1, **keys):
    descriptor, metadata = bytes(12) + bytes([model, 0, 0, 0]), _keys(keys)
    start = 80 + 24 * len(levels)
    ends = start + len(descriptor) + len(metadata) + np.cumsum([len(level) for level in levels[::-1]])[::-1]
    fields = number, 1, *size, depth, layers, faces, len(levels), scheme, start, 16, start + 16, len(metadata)
    index = b"".join(
        struct.pack("<3Q", end - len(level), len(level), 0) for end, level in zip(ends, levels, strict=True)
    )
    return (
        b"\xabKTX 20\xbb\r\n\x1a\n"
        + struct.pack("<13I16x", *fields)
        + index
        + descriptor
        + metadata
        + b"".join(levels[::-1])
    )


def ktx1(gl, size, levels, order="<", **keys):
    """`gl` is the type, its size, the format and the internal format."""
    metadata = _keys(keys, order)
    header = struct.pack(order + "13I", 0x04030201, *gl, 0, *size, 0, 0, 1, len(levels), len(metadata))
    return (
        b"\xabKTX 11\xbb\r\n\x1a\n" + header + metadata + b"".join(struct.pack(order + "I", len(x)) + x for x in levels)
    )


@cache
def _fetcher(kind, prefix=""):
    sampler = {"2d": "2D", "array": "2DArray", "3d": "3D"}[kind]
    vector, size = ("ivec2(at)", "ivec3(textureSize(t, mip), 1)") if kind == "2d" else ("at", "textureSize(t, mip)")
    return rg.Shader(
        source=f"""#version 450
        layout(local_size_x = 1) in;
        uniform {prefix}sampler{sampler} t;
        buffer Seen {{ vec4 seen[]; }};
        void main() {{
            int next = 0;
            for (int mip = 0; mip < textureQueryLevels(t); mip++) {{
                ivec3 size = {size};
                if (gl_GlobalInvocationID.x == 0) seen[next] = vec4(size, 0);
                int index = int(gl_GlobalInvocationID.x), count = size.x * size.y * size.z;
                ivec3 at = ivec3(index % size.x, index / size.x % size.y, index / size.x / size.y);
                if (index < count) seen[next + 1 + index] = vec4(texelFetch(t, {vector}, mip));
                next += 1 + count;
            }}
        }}"""
    )


def fetching(texture, prefix=""):
    graph, count = rg.Graph(), int(np.prod(texture._pixels.shape[:3]))
    graph.buffer("Seen", np.zeros((3 * count + 64, 4), "f4"))
    graph.compute_pass("fetch", _fetcher(texture._kind, prefix), threads=count, bind={"t": texture})
    return graph


def levels_in(renderer):
    rest, levels = renderer.render("Seen")["Seen"].copy(), []
    while rest[0, 0]:
        shape = rest[0, 2::-1].astype(int)
        levels.append(rest[1 : 1 + shape.prod()].reshape(*shape, 4))
        rest = rest[1 + shape.prod() :]
    return levels


def seen(device, texture, prefix=""):
    """Each mip as float32 of shape (layers or slices, height, width, 4)."""
    with rg.Renderer(fetching(texture, prefix), (1, 1), device=device) as renderer:
        return levels_in(renderer)


def linear(srgb):
    return np.where(srgb <= 0.04045, srgb / 12.92, ((srgb + 0.055) / 1.055) ** 2.4)


def box_filtered(array, shape, reduce=np.mean):
    """Each texel is cut into equal pieces, of which each new texel takes a whole number."""
    for axis, side in enumerate(shape):
        pieces = np.repeat(array, side, axis)
        array = reduce(pieces.reshape(*array.shape[:axis], side, -1, *array.shape[axis + 1 :]), axis=axis + 1)
    return array
