"""Picture files as arrays."""

from __future__ import annotations

import warnings
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from rendergraph.core.errors import GraphError, user_site

if TYPE_CHECKING:
    from PIL.Image import Image

MAX_PIXELS = 16384 * 8192
"""The most pixels that a file may decode to. It is checked against the header, before anything is decoded."""


def load_picture(path: Path, *, upright: bool = True) -> NDArray[Any]:
    """Read a picture as `(h, w, 4)` RGBA: uint8, or uint16 for 16-bit grey, or float32 for a file of floats.

    `upright` applies the EXIF orientation, as picture viewers do.
    """
    from PIL import Image

    return decode_picture(lambda: Image.open(path), str(path), upright=upright)


def decode_picture(open_image: Callable[[], Image], name: str, *, upright: bool) -> NDArray[Any]:
    """As `load_picture`, for a picture that need not be a file of its own. Errors call it `name`."""
    from PIL import Image, ImageOps, UnidentifiedImageError

    too_large = f"it has more than the limit of {MAX_PIXELS:,} pixels. Scale it down"
    try:
        # Pillow warns about sizes that the limit allows, and about damaged metadata beside intact pixels.
        with warnings.catch_warnings(action="ignore"), open_image() as image:
            if image.width * image.height > MAX_PIXELS:
                raise Image.DecompressionBombError
            image.load()
            if upright:
                ImageOps.exif_transpose(image, in_place=True)
            return _rgba(image)
    except Image.DecompressionBombError:
        reason = too_large
    except FileNotFoundError:
        reason = "there is no such file"
    except UnidentifiedImageError:
        reason = "it is damaged, or not in a format that Pillow reads. Save it as PNG, or pass an array"
    except Exception as error:  # Pillow's decoders raise many types for a damaged file.
        reason = str(error).rstrip(".")
    raise GraphError(f'The picture "{name}" ({user_site()}) cannot be read: {reason}.')


def _rgba(image: Image) -> NDArray[Any]:
    if image.mode == "F":
        return _from_grey(np.asarray(image, np.float32), opaque=1)
    if not image.mode.startswith("I"):
        return np.array(image.convert("RGBA"))
    # Pillow's own conversion would clip 16-bit grey at 255.
    grey = np.asarray(image)
    if grey.min() < 0 or grey.max() > 0xFFFF:
        raise ValueError("its integers do not fit in 16 bits. Scale them, and pass the array")
    pixels = _from_grey(grey.astype(np.uint16), opaque=0xFFFF)
    if "transparency" in image.info:
        pixels[grey == image.info["transparency"], 3] = 0
    return pixels


def _from_grey(grey: NDArray[Any], opaque: int) -> NDArray[Any]:
    return np.dstack([grey, grey, grey, np.full_like(grey, opaque)])
