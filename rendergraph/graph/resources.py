"""A graph's named images and buffers, and views of them."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from typing import Any, cast

import numpy as np

from rendergraph.errors import Site
from rendergraph.formats import Format, FormatName
from rendergraph.graph.checks import Array, Size, flag, instance, items, numbers, refuse, whole

Clear = float | Sequence[float]


@dataclass(frozen=True)
class View:
    """Part of an image, or a target with options. It is accepted wherever an image's name is.

    Without `mip`, sampling sees every mip and anything else uses mip 0. Without `layer`, all layers are used.
    On a target, `clear` is a value to clear it to first, depth and stencil together, and `resolve` names an
    image that gets the resolved samples. `stencil=True` samples or reads back the stencil instead of the depth.
    """

    name: str
    _: KW_ONLY
    mip: int | None = None
    layer: int | None = None
    clear: Clear | None = None
    resolve: "str | View | None" = None
    stencil: bool = False

    def __post_init__(self) -> None:
        what = f'View "{instance(self.name, str, "View")}"'
        for part in ("mip", "layer"):
            if getattr(self, part) is not None:
                object.__setattr__(self, part, whole(getattr(self, part), f"{what}: {part}"))
        object.__setattr__(self, "stencil", flag(self.stencil, f"{what}: stencil"))
        if self.clear is not None:
            object.__setattr__(self, "clear", clear_numbers(self.clear, what))
        if self.resolve is not None:
            object.__setattr__(self, "resolve", as_view(self.resolve, f"{what}: resolve"))

    def __str__(self) -> str:
        parts = [f"{part} {getattr(self, part)}" for part in ("mip", "layer") if getattr(self, part) is not None]
        return " ".join([f'"{self.name}"', *parts])


@dataclass(frozen=True)
class Previous(View):
    """A view of the content that a resource had when the frame began."""


def previous(name: str | View) -> View:
    """The content that an image or buffer had when this frame began: at first, its clear value."""
    view = as_view(name, "previous")
    return Previous(view.name, mip=view.mip, layer=view.layer, stencil=view.stencil)


def as_view(value: object, what: str) -> View:
    if not isinstance(value, str | View):
        raise refuse(what, f"needs the name of an image or buffer, or a View, not {type(value).__name__}.")
    return View(value) if isinstance(value, str) else value


def whole_name(value: object, what: str) -> str:
    """The name of a whole image or buffer, from itself or from a view that picks no part."""
    view = as_view(value, what)
    if view.mip or view.layer is not None or view.stencil or isinstance(view, Previous):
        raise refuse(what, f'needs a whole image or buffer, as it is in this frame. Give the name "{view.name}".')
    return view.name


@dataclass(frozen=True)
class Image:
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


class FrameBuffer(Mapping[str, ImageInfo]):
    """A graph's named images: a read-only mapping from each name to its `ImageInfo`."""

    def __init__(self, images: Mapping[str, Image]) -> None:
        self._images = images

    def __getitem__(self, name: str) -> ImageInfo:
        image = self._images[name]
        extent = image.size, image.scale, image.like, image.samples, image.mips or True, image.layers, image.cube
        return ImageInfo(name, cast(FormatName, image.format.name), image.clear, *extent, image.persistent)

    def __iter__(self) -> Iterator[str]:
        return iter(self._images)

    def __len__(self) -> int:
        return len(self._images)


@dataclass(frozen=True, eq=False)
class Buffer:
    """The declaration of a named buffer; see `Graph.buffer`."""

    name: str
    data: Array | None
    nbytes: int
    persistent: bool
    site: Site


def clear_numbers(value: object, what: str) -> tuple[float, ...]:
    if isinstance(value, bool):
        raise refuse(what, f"clear= is the value to clear to, not {value}. Leave it out for the default.")
    return tuple(numbers(items(value), f"{what}: clear").ravel().tolist())


def clear_value(value: Any, format: Format) -> tuple[float, ...]:
    """Four channels, or (depth, stencil). Raises ValueError if `value` does not suit the format."""
    if value is None:
        return (1.0, 0) if format.depth else (0, 0, 0, 0)
    parts = items(value)
    if format.depth:
        depth, stencil, *extra = (*parts, 0) if len(parts) == 1 else (*parts, -1, -1)[: max(2, len(parts))]
        if extra or not 0 <= depth <= 1 or stencil not in range(256):
            raise ValueError(f"clear={value!r} must be a depth from 0 to 1, or (depth, stencil from 0 to 255)")
        return float(depth), int(stencil)
    if not (len(parts) == 1 or min(format.channels, 3) <= len(parts) <= 4):
        raise ValueError(f'clear={value!r} must be one number, or one for each channel of "{format.name}"')
    colour = np.array(parts * 4 if len(parts) == 1 else (*parts, *(0, 0, 0, 1)[len(parts) :]), float)
    if format.scalar != "float":
        limits = np.iinfo(format.dtype)
        if not ((colour == colour.round()) & (colour >= limits.min) & (colour <= limits.max)).all():
            raise ValueError(f'clear={value!r} must be whole, from {limits.min} to {limits.max}, for "{format.name}"')
        return tuple(colour.astype(format.dtype).tolist())
    if format.dtype.startswith("uint") and not ((colour >= 0) & (colour <= 1)).all():
        raise ValueError(f'clear={value!r} must lie between 0 and 1 for "{format.name}"')
    return tuple(colour.tolist())
