"""Picture and texture files. A reader raises ValueError with the cause, and this module adds the file's name."""

from __future__ import annotations

import io
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from rendergraph.core.checks import Array
from rendergraph.core.errors import GraphError, Site, missing_extra, user_site
from rendergraph.graph.pictures.conversions import as_rgba
from rendergraph.graph.pictures.data import TOO_LARGE, TextureData
from rendergraph.graph.pictures.pillow import read_image, read_page, read_pages, with_four_channels

if TYPE_CHECKING:
    from PIL.Image import Image


def read_texture(path: Path, *, upright: bool = True) -> TextureData:
    """All that a file holds. Its content decides how it is read, not its suffix.

    `upright` applies the orientation that the file states, as picture viewers do.
    """
    from rendergraph.graph.pictures import dds, exr, ktx, radiance, tiff  # many programs read no picture

    with _naming(str(path), user_site()), path.open("rb") as file:
        start = file.read(8)
        file.seek(0)
        if start.startswith(dds.MAGIC):
            return dds.read_dds(file.read())
        if start == ktx.MAGIC_2:
            return ktx.read_ktx2(file.read(), upright)
        if start == ktx.MAGIC_1:
            return ktx.read_ktx1(file.read(), upright)
        if start.startswith(exr.MAGIC):
            return exr.read_exr(file.read())
        if start.startswith(radiance.MAGIC):
            return radiance.read_radiance(file.read(), upright)
        return _read_common(file, start.startswith(tiff.MAGIC), upright)


def load_picture(path: Path, *, upright: bool = True) -> Array:
    """A file's one picture as `(h, w, 4)` RGBA: uint8, uint16 or float32, whichever keeps its bits."""
    data = read_texture(path, upright=upright)
    with _naming(str(path), user_site()):
        if data.shape[0] > 1:
            raise ValueError(f"it has several frames, pages or layers ({data.shape[0]}). Save one by itself")
        data = as_rgba(data)
        texels: Array = data.levels[0][0]
        if texels.dtype in (np.uint8, np.uint16):
            return texels
        return texels.astype(np.float32) / np.float32(data.format.one)


def decode_picture(open_image: Callable[[], Image], name: str, *, upright: bool) -> Array:
    """As `load_picture`, for a picture that Pillow opens and that need not be a file. Errors call it `name`."""
    with _naming(name, user_site()), open_image() as image:
        return np.array(with_four_channels(read_page(image, upright)), order="C")


def colours_of(source: Any, upright: bool) -> Any:
    """Pillow's images, alone or in a list, as the same files would be read. Anything else stays as it is."""
    if isinstance(source, list | tuple) and source and hasattr(source[0], "getbands"):
        return [colours_of(each, upright) for each in source]
    if not hasattr(source, "getbands") or source.mode == "I":  # those are integers for a shader, not colours
        return source
    with _naming(getattr(source, "filename", "") or "a Pillow image", user_site()):
        return with_four_channels(read_image(source, upright))


def _read_common(file: io.BufferedReader, is_tiff: bool, upright: bool) -> TextureData:
    from PIL import Image, UnidentifiedImageError

    from rendergraph.graph.pictures import tiff

    try:
        with Image.open(file) as image:
            if not (is_tiff and tiff.is_beyond_pillow(image)):
                return read_pages(image, upright)
    except UnidentifiedImageError:
        if not is_tiff:
            raise ValueError(
                "it is damaged, or not in a known format. Save it as PNG or EXR, or pass an array"
            ) from None
    file.seek(0)
    return tiff.read_tiff(file.read(), upright)


@contextmanager
def _naming(name: str, site: Site) -> Iterator[None]:
    from PIL.Image import DecompressionBombError

    try:
        # Pillow warns about sizes that the limit allows, and about damaged metadata beside intact pixels.
        with warnings.catch_warnings(action="ignore"):
            yield
    except ImportError:
        reason = str(missing_extra("it", "textures"))
    except DecompressionBombError:
        reason = TOO_LARGE
    except FileNotFoundError:
        reason = "there is no such file"
    except Exception as error:  # decoders raise many types for a damaged file
        reason = str(error).rstrip(".") or type(error).__name__
    else:
        return
    raise GraphError(f'The picture "{name}" ({site}) cannot be read: {reason}.') from None
