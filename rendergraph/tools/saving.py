"""Writes a picture with as many of its bits as the file's format holds."""

import struct
import zlib
from pathlib import Path
from typing import Any

import numpy as np

from rendergraph.core.checks import Array
from rendergraph.core.errors import Error, missing_extra
from rendergraph.core.files import whole_file

_BYTES, _ANY = ("uint8",), ("uint8", "uint16", "float32")
DEPTHS = {
    ".png": ("uint8", "uint16"),
    **dict.fromkeys((".jpg", ".jpeg", ".webp", ".bmp"), _BYTES),
    **dict.fromkeys((".tif", ".tiff"), _ANY),
    **dict.fromkeys((".exr", ".hdr"), ("float32",)),
}
WITHOUT_ALPHA = (".jpg", ".jpeg", ".bmp", ".hdr")


def depth_for(path: Path, dtype: str) -> str:
    """That of the numbers if the format holds it, and else its deepest."""
    held = DEPTHS[path.suffix.lower()]
    return dtype if dtype in held else held[-1]


def is_opaque(pixels: Array) -> bool:
    return bool((pixels[..., 3] == (1 if pixels.dtype.kind == "f" else np.iinfo(pixels.dtype).max)).all())


def save_picture(path: Path, pixels: Array, profile: bytes | None) -> None:
    """`pixels` are RGBA, in a type that `depth_for` gave. `profile` is an ICC profile for RGB."""
    suffix = path.suffix.lower()
    if suffix in WITHOUT_ALPHA or is_opaque(pixels):
        pixels = np.ascontiguousarray(pixels[..., :3])
    with whole_file(path) as draft:
        try:
            _write(draft, suffix, pixels, profile)
        except ImportError as error:
            raise missing_extra(f'Writing {pixels.dtype} colours to "{path}"', "textures") from error
        except ValueError as error:
            raise Error(f'The picture "{path}" cannot be written: {error}.') from None


def _write(path: Path, suffix: str, pixels: Array, profile: bytes | None) -> None:
    from PIL import Image

    if suffix == ".exr":
        import OpenEXR

        OpenEXR.File({}, {"RGBA"[: pixels.shape[2]]: pixels}).write(str(path))
    elif suffix == ".hdr":
        import imagecodecs

        path.write_bytes(imagecodecs.rgbe_encode(np.maximum(pixels, 0), header=True, rle=True))
    elif pixels.dtype == np.uint8:
        options: dict[str, Any] = {"quality": 95} if suffix in (".jpg", ".jpeg", ".webp") else {}
        Image.fromarray(pixels).save(path, icc_profile=profile, **options)
    elif pixels.shape[2] == 3 and not profile and (pixels == pixels[..., :1]).all():
        Image.fromarray(pixels[..., 0]).save(path)  # more programs read deep grey than deep colour
    elif suffix == ".png":
        _write_deep_png(path, pixels, profile)
    else:
        import tifffile

        alpha = ["unassalpha"] * (pixels.shape[2] - 3)
        tifffile.imwrite(path, pixels, photometric="rgb", extrasamples=alpha, iccprofile=profile, metadata=None)


def _write_deep_png(path: Path, pixels: Array, profile: bytes | None) -> None:
    """Pillow has no 16-bit colour, and imagecodecs writes no profile."""
    from PIL.PngImagePlugin import putchunk

    height, width, channels = pixels.shape
    rows = pixels.astype(">u2").reshape(height, -1).view(np.uint8)
    filtered = np.insert(np.diff(rows, axis=0, prepend=np.uint8(0)), 0, 2, axis=1)  # filter 2: minus the row above
    with path.open("wb") as file:
        file.write(b"\x89PNG\r\n\x1a\n")
        putchunk(file, b"IHDR", struct.pack(">2I5B", width, height, 16, {3: 2, 4: 6}[channels], 0, 0, 0))
        if profile:
            putchunk(file, b"iCCP", b"ICC Profile\0\0", zlib.compress(profile))
        putchunk(file, b"IDAT", zlib.compress(filtered.tobytes()))
        putchunk(file, b"IEND")
