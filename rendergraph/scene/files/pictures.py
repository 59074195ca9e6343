"""The pictures of a model's materials."""

import io
from collections.abc import Callable, Hashable
from pathlib import Path

import numpy as np

from rendergraph.core.checks import Array
from rendergraph.core.errors import GraphError
from rendergraph.graph.pictures import decode_picture
from rendergraph.graph.texture import Texture
from rendergraph.scene.files.folder import ModelFolder


class ModelPictures:
    """Decodes each picture once, and makes one texture for each use of it. One that cannot be read is a warning."""

    def __init__(self, folder: ModelFolder) -> None:
        self._folder = folder
        self._pixels: dict[Hashable, Array | None] = {}
        self._textures: dict[Hashable, tuple[Array, Texture]] = {}

    def pixels(self, key: Hashable, name: str, read: Callable[[], bytes]) -> Array | None:
        """RGBA. `key` is the same for the same picture, and `name` is for messages."""
        from PIL import Image

        if key not in self._pixels:
            try:
                file = io.BytesIO(read())
                # Texture coordinates refer to the rows as they are stored.
                pixels = decode_picture(lambda: Image.open(file), name, upright=False)
                self._folder.spend(2 * pixels.nbytes)
                self._pixels[key] = pixels
            except (OSError, GraphError) as error:
                self._folder.warn(str(error).rstrip("."))
                self._pixels[key] = None
        return self._pixels[key]

    def file(self, reference: str, beside: Path | None = None) -> Array | None:
        try:
            path = self._folder.locate(reference, beside)
        except OSError as error:
            self._folder.warn(error)
            return None
        return self.pixels(path.resolve(), reference, lambda: self._folder.read(path))

    def texture(self, pixels: Array, *, srgb: bool, change: Callable[[Array], Array] | None = None) -> Texture:
        key = id(pixels), srgb, change
        if key not in self._textures:
            texels = change(pixels) if change else pixels
            srgb &= texels.dtype.kind != "f"  # floats are linear already
            # Holding on to the array keeps its id from being used again.
            self._textures[key] = pixels, Texture(as_bytes(texels) if srgb else texels, srgb=srgb)
        return self._textures[key][1]


def as_bytes(pixels: Array) -> Array:
    if pixels.dtype.kind == "f":
        return np.asarray(np.rint(pixels.clip(0, 1) * 255), np.uint8)
    return (pixels >> 8).astype(np.uint8) if pixels.dtype == np.uint16 else pixels


def has_alpha(pixels: Array) -> bool:
    return bool(as_bytes(pixels[..., 3]).min() < 255)


def without_alpha(pixels: Array) -> Array:
    return pixels[..., :3]


def linear(colors: Array) -> Array:
    """sRGB colours from 0 to 1 as linear light. A fourth column is alpha, and stays."""
    rgb = np.maximum(colors[:, :3], 0)
    return np.hstack([np.where(rgb <= 0.04045, rgb / 12.92, ((rgb + 0.055) / 1.055) ** 2.4), colors[:, 3:]])
