"""The pictures that Pillow reads, with all of their bits and pages."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from rendergraph.core.checks import Array
from rendergraph.graph.pictures.data import TextureData, check_size, swizzled
from rendergraph.graph.pictures.encodings import require

if TYPE_CHECKING:
    from PIL.Image import Image

_ORIENTATION, _PLANAR, _SUBFILE, _THUMBNAIL_OR_MASK = 274, 284, 254, 0b101
_ONE_PICTURE = ("MPO", "PSD")  # their other frames are a phone's second shot, or layers of the first
_OTHER_BYTE = {"B": "L", "L": "B", "N": "B"}


def read_pages(image: Image, upright: bool) -> TextureData:
    pages = _page_numbers(image)
    texels = []
    for page in pages:
        if len(pages) > 1:
            image.seek(page)
        check_size(*image.size, len(pages))
        texels.append(read_page(image, upright))
        if (texels[-1].shape[:2], texels[-1].dtype) != (texels[0].shape[:2], texels[0].dtype):
            raise ValueError(f"its pages 1 and {len(texels)} differ in size or depth. Save each by itself")
    if len(pages) > 1 and all(each.shape[2] == 1 for each in texels):  # a scan stays a quarter of the size
        return TextureData.of(np.stack(texels), "rrr1")
    return TextureData.of(np.stack([with_four_channels(each) for each in texels]))


def _page_numbers(image: Any) -> list[int]:
    if image.format in _ONE_PICTURE or not getattr(image, "is_animated", False):
        return [0]
    pages = list(range(bool(image.info.get("default_image")), image.n_frames))
    if image.format == "TIFF":
        pages = [
            page for page in pages if not (image.seek(page) or image.tag_v2.get(_SUBFILE, 0) & _THUMBNAIL_OR_MASK)
        ] or [0]
    image.seek(pages[0])
    return pages


def read_page(image: Image, upright: bool) -> Array:
    """Of shape (height, width, 1 or 4)."""
    check_size(*image.size)
    tiles, is_tiff = list(getattr(image, "tile", ())), image.format == "TIFF"
    layout = _raw_mode(tiles[0]) if tiles else ""
    turned = image.getexif().get(_ORIENTATION, 1) if is_tiff else 1  # Pillow turns a TIFF as it loads it
    if image.format == "PPM" and image.mode == "RGB" and tiles and tiles[0][0] == "ppm" and tiles[0][3][-1] > 255:
        return _deep_ppm(image, tiles[0][2], tiles[0][3][-1])
    in_planes = is_tiff and image.getexif().get(_PLANAR) == 2  # Pillow ignores their raw mode
    is_deep = (
        image.format in ("PNG", "TIFF")
        and not in_planes
        and layout[:-1] in ("RGB;16", "RGBA;16", "RGBa;16", "RGBX;16", "LA;16")
    )
    if is_deep and (is_tiff or not getattr(image, "is_animated", False)):
        texels = _deep_colour(image, layout)
    else:
        if layout in ("L;2", "L;4") and image.format == "PNG" and "transparency" in image.info:
            most = 2 ** int(layout[-1]) - 1
            image.info["transparency"] = (image.info["transparency"] & most) * 255 // most  # as its greys are scaled
        texels = texels_of(image)
    if is_tiff:
        return texels if upright else oriented(texels, {6: 8, 8: 6}.get(turned, turned))
    return oriented(texels, image.getexif().get(_ORIENTATION, 1)) if upright else texels


def read_image(image: Image, upright: bool) -> Array:
    """As `read_page`, for one that the user has opened, and may have changed."""
    texels = texels_of(image)  # first, since loading a TIFF turns it and drops its orientation
    return oriented(texels, image.getexif().get(_ORIENTATION, 1)) if upright else texels


def oriented(texels: Array, orientation: object) -> Array:
    """As a viewer shows a picture with that EXIF orientation."""
    texels = texels.swapaxes(0, 1) if orientation in (5, 6, 7, 8) else texels
    return texels[:: -1 if orientation in (3, 4, 7, 8) else 1, :: -1 if orientation in (2, 3, 6, 7) else 1]


def texels_of(image: Image) -> Array:
    """The colours that Pillow holds, of shape (height, width, 1 or 4)."""
    image.load()
    if image.mode == "F" or (image.mode == "L" and "transparency" not in image.info):
        return np.atleast_3d(np.asarray(image))
    if not image.mode.startswith("I"):
        return np.asarray(image.convert("RGBA"))
    # Pillow's own conversion would clip 16-bit grey at 255.
    grey = np.atleast_3d(np.asarray(image))
    if grey.min() < 0 or grey.max() > 0xFFFF:
        raise ValueError("its integers do not fit in 16 bits. Scale them, and pass the array")
    return _keyed(grey.astype(np.uint16), image.info.get("transparency"))


def with_four_channels(texels: Array) -> Array:
    if texels.shape[-1] == 4:
        return texels
    one = 1 if texels.dtype.kind == "f" else np.iinfo(texels.dtype).max
    return swizzled(texels, {1: "rrr1", 2: "rrrg", 3: "rgb1"}[texels.shape[-1]], one)


def _keyed(texels: Array, transparent: object) -> Array:
    if transparent is None:
        return texels
    result = with_four_channels(texels)
    result[(texels == transparent).all(axis=-1), 3] = 0
    return result


def _raw_mode(tile: Any) -> str:
    return str(tile[3][0] if isinstance(tile[3], tuple) and tile[3] else tile[3])


def _deep_colour(image: Any, layout: str) -> Array:
    """Pillow keeps the high byte of each 16-bit colour. Told that the bytes lie the other way, it keeps the low one."""
    from PIL import Image

    twin: Any = Image.open(image.fp)
    twin.seek(image.tell())
    straight = layout.replace("RGBa", "RGBA")  # premultiplied colours are divided once their bytes are together
    other = "RGBA" if layout == "LA;16B" else straight[:-1] + _OTHER_BYTE[layout[-1]]
    image.tile = [_in_raw_mode(tile, straight) for tile in image.tile]
    twin.tile = [_in_raw_mode(tile, other) for tile in twin.tile]
    low = np.asarray(twin)[..., [1, 1, 1, 3]] if layout == "LA;16B" else np.asarray(twin)
    texels = np.asarray(image).astype(np.uint16) << 8 | low
    if straight != layout:
        texels[..., :3] = np.rint(texels[..., :3] * (0xFFFF / texels[..., 3:].clip(1))).clip(0, 0xFFFF)
    return with_four_channels(_keyed(texels[..., :3] if "X" in layout else texels, image.info.get("transparency")))


def _in_raw_mode(tile: Any, mode: str) -> Any:
    parts = (*tile[:3], (mode, *tile[3][1:]) if isinstance(tile[3], tuple) else mode)
    return tile._make(parts) if hasattr(tile, "_make") else parts  # a named tuple from Pillow 11 on


def _deep_ppm(image: Any, offset: int, most: int) -> Array:
    image.fp.seek(0)
    count = image.width * image.height * 3
    require(data := image.fp.read(), offset + 2 * count)
    colour = np.frombuffer(data, ">u2", count, offset).reshape(image.height, image.width, 3)
    return with_four_channels(np.rint(colour.clip(0, most) * (0xFFFF / most)).astype(np.uint16))
