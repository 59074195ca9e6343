"""OpenEXR pictures."""

import io
import struct
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from rendergraph.core.checks import Array
from rendergraph.core.errors import quoted
from rendergraph.core.rounding import ceil_div
from rendergraph.graph.pictures.data import TextureData, check_size
from rendergraph.graph.pictures.encodings import mip_extents

MAGIC = b"v/1\x01"

_DAMAGED = "it is truncated or damaged"
_MIRRORED_AXES = (1, 1, 0, 0, 1, 1)  # of each face: OpenEXR's cube has the other handedness
_TILE = struct.Struct("<5i")  # its column and row, its level along x and y, and its length


def read_exr(data: bytes) -> TextureData:
    """Each part of the file is a page."""
    import OpenEXR

    with _opened(data, header_only=True) as file:
        headers = [dict(part.header) for part in file.parts]
    if not headers:
        raise ValueError(_DAMAGED)
    for header in headers:
        if header.get("type") in (OpenEXR.deepscanline, OpenEXR.deeptile):
            raise ValueError("it is a deep image, with several samples for each pixel. Flatten it")
        check_size(*_size(header["displayWindow"]), len(headers))
        check_size(*_size(header["dataWindow"]), len(headers) * ceil_div(len(header["channels"]), 4))
    pages = [_displayed(page, header) for page, header in zip(_parts(data, len(headers)), headers, strict=True)]
    if len({page.shape for page in pages}) > 1:
        raise ValueError("its parts differ in size. Save the one that you need by itself")
    result, (header, *others) = TextureData.of(np.stack(pages)), headers
    if others:
        return result
    width, height = result.size
    if header.get("envmap") == OpenEXR.ENVMAP_CUBE and height == 6 * width:
        faces = [np.flip(face, axis) for face, axis in zip(np.split(pages[0], 6), _MIRRORED_AXES, strict=True)]
        return replace(TextureData.of(np.stack(faces)), kind="cube")
    tiles = header.get("tiles")
    is_cropped = not np.array_equal(header["dataWindow"], header["displayWindow"])
    if tiles and (tiles.mode, tiles.roundingMode) == (OpenEXR.MIPMAP_LEVELS, OpenEXR.ROUND_DOWN) and not is_cropped:
        mips = (_parts(each, 1)[0][None] for each in _mips_as_files(data))
        return replace(result, levels=(*result.levels, *mips))
    return result


def _opened(data: bytes, header_only: bool) -> Any:
    import OpenEXR

    try:
        return OpenEXR.File(io.BytesIO(data), separate_channels=True, header_only=header_only)
    except RuntimeError:
        raise ValueError(_DAMAGED) from None


def _size(window: tuple[Array, Array]) -> tuple[int, int]:
    (left, top), (right, bottom) = (corner.tolist() for corner in window)
    return right - left + 1, bottom - top + 1


def _parts(data: bytes, count: int) -> list[Array]:
    with _opened(data, header_only=False) as file:
        if len(file.parts) != count:  # the library leaves out a part that it cannot read
            raise ValueError(_DAMAGED)
        return [_rgba({name: channel.pixels for name, channel in part.channels.items()}) for part in file.parts]


def _rgba(channels: dict[str, Array]) -> Array:
    if "RY" in channels or "BY" in channels:
        raise ValueError("it holds luminance and chroma, which is not supported. Save it as RGB")
    layers = {name[:-1] for name in channels if name.rpartition(".")[2] in ("R", "G", "B", "Y")}
    layer = "" if "" in layers or len(layers) != 1 else min(layers)
    colour = [channels.get(layer + letter) for letter in "RGB"]
    if all(channel is None for channel in colour):
        if layer + "Y" not in channels and len(channels) > 1:
            raise ValueError(
                f"its channels, {quoted(channels)}, are not one picture. Pass those that you need as an array"
            )
        colour = [channels.get(layer + "Y", next(iter(channels.values())))] * 3
    planes = [*colour, channels.get(layer + "A")]
    present = [plane for plane in planes if plane is not None]
    if len({plane.shape for plane in present}) > 1:
        raise ValueError("its channels differ in size, which is not supported. Save it without subsampling")
    dtypes = {plane.dtype for plane in present}
    texels = np.empty((*present[0].shape, 4), dtypes.pop() if len(dtypes) == 1 else np.float32)
    for index, plane in enumerate(planes):
        texels[..., index] = index == 3 if plane is None else plane
    return texels


def _displayed(texels: Array, header: dict[str, Any]) -> Array:
    """The display window. What the data window leaves of it is black, and transparent if the file has alpha."""
    width, height = _size(header["displayWindow"])
    x, y = (header["dataWindow"][0].astype(int) - header["displayWindow"][0]).tolist()
    if (x, y, width, height) == (0, 0, texels.shape[1], texels.shape[0]):
        return texels
    shown = np.zeros((height, width, 4), texels.dtype)
    shown[..., 3] = not any(channel.name.rpartition(".")[2] == "A" for channel in header["channels"])
    inside = texels[max(-y, 0) : max(height - y, 0), max(-x, 0) : max(width - x, 0)]
    shown[max(y, 0) :, max(x, 0) :][: inside.shape[0], : inside.shape[1]] = inside
    return shown


def _mips_as_files(data: bytes) -> Iterator[bytes]:
    """The library reads only a file's first level. So each further one is given a header of its own, and its tiles."""
    places, table = {}, 8
    while data[table]:  # an attribute is a name, a type, a length and a value
        name_end = data.index(0, table)
        value = data.index(0, name_end + 1) + 5
        places[data[table:name_end]], table = value, value + int.from_bytes(data[value - 4 : value], "little")
    header = bytearray(data[: (table := table + 1)])
    left, top, right, bottom = struct.unpack_from("<4i", data, places[b"dataWindow"])
    tile_width, tile_height = struct.unpack_from("<2I", data, places[b"tiles"])
    header[places[b"tiles"] + 8] = 0  # one level
    for mip, (width, height, _) in enumerate(mip_extents(right - left + 1, bottom - top + 1, 1, 32)):
        count = ceil_div(width, tile_width) * ceil_div(height, tile_height)
        offsets, table = struct.unpack_from(f"<{count}Q", data, table), table + 8 * count
        if mip:
            struct.pack_into("<2i", header, places[b"dataWindow"] + 8, left + width - 1, top + height - 1)
            if b"chunkCount" in places:
                struct.pack_into("<i", header, places[b"chunkCount"], count)
            tiles = [_as_first_level(data, offset) for offset in offsets]
            starts = np.cumsum([len(header) + 8 * count, *map(len, tiles[:-1])])
            yield b"".join([header, starts.astype("<u8").tobytes(), *tiles])


def _as_first_level(data: bytes, offset: int) -> bytes:
    if offset + _TILE.size > len(data):
        raise ValueError(_DAMAGED)
    column, row, _, _, length = _TILE.unpack_from(data, offset)
    return _TILE.pack(column, row, 0, 0, length) + data[offset + _TILE.size : offset + _TILE.size + length]
