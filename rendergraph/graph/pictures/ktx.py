"""Khronos's texture files: KTX2, and the older KTX."""

import re
import struct
import zlib
from dataclasses import replace

import numpy as np

from rendergraph.core.checks import Array
from rendergraph.core.rounding import ceil_div
from rendergraph.graph.pictures.conversions import mirrored
from rendergraph.graph.pictures.data import Kind, TextureData, check_size
from rendergraph.graph.pictures.encodings import Encoding, mip_extents, named_encoding, require
from rendergraph.graph.pictures.format_names import gl_format_name, vulkan_format_name

MAGIC_1, MAGIC_2 = b"\xabKTX 11\xbb", b"\xabKTX 20\xbb"

_HEADER_2, _LEVEL = struct.Struct("<12x13I16x"), struct.Struct("<3Q")
_HEADER_1_BYTES = 64
_PLAIN, _BASIS_LZ, _ZSTANDARD, _ZLIB = range(4)
_BASIS_MODELS = {163: "ETC1S", 166: "UASTC", 167: "UASTC HDR", 168: "UASTC HDR"}


def read_ktx2(data: bytes, upright: bool) -> TextureData:
    require(data, _HEADER_2.size)
    number, _, width, height, depth, layers, faces, mips, scheme, descriptor, _, keys, key_bytes = (
        _HEADER_2.unpack_from(data)
    )
    require(data, max(descriptor + 13, keys + key_bytes))
    model = data[descriptor + 12]
    if scheme == _BASIS_LZ or (not number and model in _BASIS_MODELS):
        raise ValueError(
            f"it holds Basis Universal ({_BASIS_MODELS.get(model, 'BasisLZ')}), which is not supported. "
            "Convert it with `ktx transcode --target bc7`"
        )
    encoding = named_encoding(vulkan_format_name(number))
    kind, count = _layout(width, height, depth, layers, faces)
    levels = []
    for mip, (x, y, z) in enumerate(mip_extents(width, max(height, 1), max(depth, 1), mips)):
        require(data, _HEADER_2.size + (mip + 1) * _LEVEL.size)
        offset, length, _ = _LEVEL.unpack_from(data, _HEADER_2.size + mip * _LEVEL.size)
        require(data, offset + length)
        nbytes = encoding.nbytes((x, y, z * count))
        level = _inflated(data[offset : offset + length], scheme, nbytes)
        if len(level) != nbytes:
            raise ValueError(f"it is damaged: mip {mip} does not have the {nbytes:,} bytes that its size needs")
        levels.append(encoding.level(level, 0, (x, y, z * count)))
    return _assembled(
        encoding, (width, max(height, 1)), levels, kind, _metadata(data[keys : keys + key_bytes], "<"), upright
    )


def read_ktx1(data: bytes, upright: bool) -> TextureData:
    require(data, _HEADER_1_BYTES)
    order = "<" if data[12] == 1 else ">"
    type_, word, channels, internal, _, width, height, depth, layers, faces, mips, key_bytes = struct.unpack_from(
        order + "12I", data, 16
    )
    encoding = named_encoding(gl_format_name(type_, channels, internal))
    kind, count = _layout(width, height, depth, layers, faces)
    offset = _HEADER_1_BYTES + key_bytes
    levels: list[Array] = []
    for x, y, z in mip_extents(width, max(height, 1), max(depth, 1), mips):
        nbytes = encoding.nbytes((x, y, z * count), 4)
        require(data, offset + 4 + nbytes)
        (stated,) = struct.unpack_from(order + "I", data, offset)
        if stated * (6 if kind == "cube" else 1) != nbytes and stated != nbytes:
            raise ValueError(f"it is damaged: mip {len(levels)} does not have the {nbytes:,} bytes that its size needs")
        level = data[offset + 4 : offset + 4 + nbytes]
        if order == ">" and word in (2, 4):
            level = np.frombuffer(level, f"u{word}").byteswap().tobytes()
        levels.append(encoding.level(level, 0, (x, y, z * count), 4))
        offset += 4 + nbytes
    metadata = _metadata(data[_HEADER_1_BYTES : _HEADER_1_BYTES + key_bytes], order)
    return _assembled(encoding, (width, max(height, 1)), levels, kind, metadata, upright)


def _layout(width: int, height: int, depth: int, layers: int, faces: int) -> tuple[Kind, int]:
    """Its kind, and its number of layers and faces. A count of 0 means that there is no such axis."""
    count = max(layers, 1) * faces
    if faces not in (1, 6):
        raise ValueError(f"it is damaged: its header says that it has {faces} faces")
    if depth > 1 and count > 1:
        raise ValueError("it is an array of volumes, which Vulkan does not have. Save each by itself")
    check_size(width, max(height, 1), max(depth, 1) * count)
    return "3d" if depth > 1 else "array" if faces == 1 else "cube" if count == 6 else "cube_array", count


def _inflated(level: bytes, scheme: int, nbytes: int) -> bytes:
    """Never much more than `nbytes`, whatever the stream holds."""
    if scheme == _ZSTANDARD:
        from imagecodecs import zstd_decode

        return bytes(zstd_decode(level, out=nbytes))
    if scheme == _ZLIB:
        return zlib.decompressobj().decompress(level, nbytes + 1)
    if scheme != _PLAIN:
        raise ValueError(f"its supercompression scheme, {scheme}, is not supported. Save it with Zstandard or zlib")
    return level


def _metadata(data: bytes, order: str) -> dict[bytes, str]:
    entries, offset = {}, 0
    while offset + 4 <= len(data):
        (length,) = struct.unpack_from(order + "I", data, offset)
        key, _, value = data[offset + 4 : offset + 4 + length].partition(b"\0")
        entries[key] = value.rstrip(b"\0").decode("latin-1")
        offset += 4 + 4 * ceil_div(length, 4)
    return entries


def _assembled(
    encoding: Encoding,
    size: tuple[int, int],
    levels: list[Array],
    kind: Kind,
    metadata: dict[bytes, str],
    upright: bool,
) -> TextureData:
    data = TextureData(encoding.format, size, tuple(levels), kind, encoding.swizzle)
    if swizzle := metadata.get(b"KTXswizzle"):
        if not re.fullmatch("[rgba01]{4}", swizzle):
            raise ValueError(f"it is damaged: its swizzle is {swizzle!r}")
        data = replace(data, swizzle=swizzle)
    if upright and kind not in ("cube", "cube_array"):
        for letter, axis in ("u", 1), ("l", 2):  # rows that run up, and columns that run left
            data = mirrored(data, axis) if letter in metadata.get(b"KTXorientation", "") else data
    return data
