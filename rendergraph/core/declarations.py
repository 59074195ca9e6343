"""A graph's named images and buffers, as they were declared."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, cast

import numpy as np

from rendergraph.core.checks import Array, Size, items, pixel_size
from rendergraph.core.errors import GraphError, Site, one_of, suggestion
from rendergraph.core.formats import Format, FormatName
from rendergraph.core.names import unknown_name
from rendergraph.core.records import record
from rendergraph.core.specs import Resolve

COUNT = "/count"  # after a buffer's name, it names its counter


@record
class ImageDeclaration:
    """A named image, checked and in one spelling."""

    name: str
    format: Format
    clear: tuple[float, ...]
    size: Size | None = None
    scale: float = 1.0
    like: str | None = None
    samples: int = 1
    mips: int | None = 1  # None: down to 1x1
    layers: int = 1
    cube: bool = False
    persistent: bool = False
    site: Site | None = field(default=None, compare=False)
    clear_given: bool = False
    slices: int | None = None  # of a volume
    resolve: Resolve | None = None
    as_declared: "ImageDeclaration | None" = field(default=None, compare=False)  # before `Graph.resize`
    identity: object = field(default_factory=object, compare=False)  # declaring a name again starts its content afresh


@dataclass(frozen=True)
class ImageInfo:
    """How an image was declared: the arguments of `Graph.image`."""

    name: str
    format: FormatName
    clear: tuple[float, ...]
    size: Size | None
    scale: float
    like: str | None
    samples: int
    mips: int | bool
    layers: int
    cube: bool
    persistent: bool
    slices: int | None = None
    resolve: Resolve | None = None


class FrameBuffer(Mapping[str, ImageInfo]):
    """A graph's named images: a read-only mapping from each name to its `ImageInfo`."""

    def __init__(self, images: Mapping[str, ImageDeclaration]) -> None:
        self._images = images

    def __getitem__(self, name: str) -> ImageInfo:
        if (image := self._images.get(name)) is None:
            raise unknown_name("the graph has no image", name, self._images)
        extent = image.size, image.scale, image.like, image.samples, image.mips or True, image.layers, image.cube
        return ImageInfo(
            name,
            cast(FormatName, image.format.name),
            image.clear,
            *extent,
            image.persistent,
            image.slices,
            image.resolve,
        )

    def __contains__(self, name: object) -> bool:
        return name in self._images

    def __iter__(self) -> Iterator[str]:
        return iter(self._images)

    def __len__(self) -> int:
        return len(self._images)

    def size_of(self, name: str, size: Size) -> Size:
        """An image's width and height in a renderer of `size`."""
        image = self._images[one_of(name, self._images, "FrameBuffer.size_of: the image")]
        return extent_of(image, self._images, pixel_size(size, "FrameBuffer.size_of: size"))[0]


def extent_of(image: ImageDeclaration, images: Mapping[str, ImageDeclaration], size: Size) -> tuple[Size, bool]:
    """Its size, and whether that is the same at any size of the renderer."""
    chain = {image.name: image}
    while image.like is not None:
        where = f'image "{image.name}" ({image.site}): like="{image.like}"'
        if image.like not in images:
            raise GraphError(f"{where} is not an image of the graph. {suggestion(image.like, images)}")
        if image.like in chain:
            raise GraphError(f"{where} leads in a circle. Give one of these images size= or scale= instead.")
        image = images[image.like]
        chain[image.name] = image
    width, height = image.size or size
    for link in reversed(chain.values()):
        width, height = max(1, int(width * link.scale + 1e-6)), max(1, int(height * link.scale + 1e-6))
    return (width, height), image.size is not None


@record(eq=False)
class BufferDeclaration:
    """The declaration of a named buffer; see `Graph.buffer`."""

    name: str
    data: Array | None
    nbytes: int
    persistent: bool
    site: Site
    identity: object = field(default_factory=object)

    @cached_property
    def counter(self) -> "BufferDeclaration":
        return BufferDeclaration(self.name + COUNT, np.zeros(1, np.uint32), 0, self.persistent, self.site)


def clear_value(value: Any, format: Format) -> tuple[float, ...]:
    """Four channels, or (depth, stencil). Raises ValueError if `value` does not suit the format."""
    if value is None:
        return (1.0, 0) if format.depth else (0, 0, 0, 0)
    parts = items(value)
    if None in parts:
        raise ValueError(f"clear={value!r} keeps a part, which only a View of depth and stencil can")
    if format.depth:
        depth, stencil, *extra = (*parts, 0) if len(parts) == 1 else (*parts, -1, -1)[: max(2, len(parts))]
        if extra or not 0 <= depth <= 1 or stencil not in range(256):
            raise ValueError(f"clear={value!r} must be a depth from 0 to 1, or (depth, stencil from 0 to 255)")
        return float(depth), int(stencil)
    if not (len(parts) == 1 or min(format.channels, 3) <= len(parts) <= 4):
        raise ValueError(f'clear={value!r} must be one number, or one for each channel of "{format.name}"')
    if any(isinstance(part, int) and abs(part) > 1e300 for part in parts):
        raise ValueError("clear= is too large for any format")
    colour = np.array(parts * 4 if len(parts) == 1 else (*parts, *(0, 0, 0, 1)[len(parts) :]), float)
    if format.scalar != "float":
        limits = np.iinfo(format.dtype)
        if not ((colour == colour.round()) & (colour >= limits.min) & (colour <= limits.max)).all():
            raise ValueError(f'clear={value!r} must be whole, from {limits.min} to {limits.max}, for "{format.name}"')
        return tuple(colour.astype(format.dtype).tolist())
    if format.range:
        low, high = format.range
        if not ((colour >= low) & (colour <= high)).all():
            raise ValueError(f'clear={value!r} must lie between {low} and {high} for "{format.name}"')
    return tuple(colour.tolist())
