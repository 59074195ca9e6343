"""How users name an image or buffer, or a part of one."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass, field, replace
from numbers import Integral, Real
from typing import NamedTuple

import numpy as np

from rendergraph.core.checks import Size, finite, flag, instance, items, refuse, whole

Clear = float | Sequence[float]


class Box(NamedTuple):
    """Texels of one mip, as they lie in memory. The third axis counts a volume's slices."""

    offset: tuple[int, int, int]
    extent: tuple[int, int, int]
    is_slice: bool = False  # one slice was named, so it counts as a 2D image


@dataclass(frozen=True)
class View:
    """Part of an image, or a target with options. It is accepted wherever an image's name is.

    Without `mip`, sampling sees every mip and anything else uses mip 0. Without `layer`, all layers are used.
    Of a volume, `layer` picks a slice.
    On a target, `clear` is a value to clear it to first, and `resolve` names an image that gets the resolved samples.
    `clear=(1.0, None)` keeps the stencil, and `(None, 0)` the depth.
    `stencil=True` samples or reads back the stencil instead of the depth.
    `rect` is (x, y, width, height) from the top left, for reading back, `write` and copies.
    """

    name: str
    _: KW_ONLY
    mip: int | None = None
    layer: int | None = None
    rect: Sequence[float] | None = None
    clear: Clear | tuple[float | None, int | None] | None = None
    resolve: "str | View | None" = None
    stencil: bool = False
    _fractions: tuple[bool, ...] = field(default=(), init=False, repr=False)  # 1 and 1.0 are equal in Python, not here

    def __post_init__(self) -> None:
        what = f'View "{instance(self.name, str, "View")}"'
        for part in ("mip", "layer"):
            if getattr(self, part) is not None:
                object.__setattr__(self, part, whole(getattr(self, part), f"{what}: {part}"))
        object.__setattr__(self, "stencil", flag(self.stencil, f"{what}: stencil"))
        if self.rect is not None:
            object.__setattr__(self, "rect", rect := _rectangle(self.rect, f"{what}: rect"))
            object.__setattr__(self, "_fractions", tuple(isinstance(part, float) for part in rect))
            if self.clear is not None or self.resolve is not None:
                raise refuse(what, "clear= and resolve= are for a whole target, so they do not go with rect=.")
        if self.clear is not None:
            object.__setattr__(self, "clear", clear_numbers(self.clear, what))
        if self.resolve is not None:
            object.__setattr__(self, "resolve", as_view(self.resolve, f"{what}: resolve"))

    def __str__(self) -> str:
        parts = [
            f"{part} {getattr(self, part)}" for part in ("mip", "layer", "rect") if getattr(self, part) is not None
        ]
        return " ".join([f'"{self.name}"', *parts])


@dataclass(frozen=True)
class Previous(View):
    """A view of the content that a resource had when the frame began."""


def previous(name: str | View) -> View:
    """The content that an image or buffer had when this frame began: at first, its clear value."""
    view = as_view(name, "previous")
    return Previous(view.name, mip=view.mip, layer=view.layer, rect=view.rect, stencil=view.stencil)


def as_view(value: object, what: str) -> View:
    if not isinstance(value, str | View):
        raise refuse(what, f"needs the name of an image or buffer, or a View, not {type(value).__name__}.")
    return View(value) if isinstance(value, str) else value


def whole_name(value: object, what: str) -> str:
    """The name of a whole image or buffer, from itself or from a view that picks no part."""
    view = as_view(value, what)
    if view.mip or view.layer is not None or view.rect or view.stencil or isinstance(view, Previous):
        raise refuse(what, f'needs a whole image or buffer, as it is in this frame. Give the name "{view.name}".')
    return view.name


def uncropped(view: View) -> View:
    return replace(view, rect=None) if view.rect else view


def edges_of(view: View, size: Size) -> tuple[int, ...]:
    """Left, top, right and bottom, in the pixels of an image of that size."""
    parts = zip(view.rect or (0, 0, *size), size * 2, strict=True)
    x, y, width, height = (part * side if isinstance(part, float) else part for part, side in parts)
    return tuple(map(round, (x, y, x + width, y + height)))


def _rectangle(value: object, what: str) -> tuple[float, ...]:
    parts = items(value)
    if len(parts) != 4 or min([finite(part, what) for part in parts][2:]) <= 0:
        raise refuse(what, f"needs (x, y, width, height) with a size above 0, not {value!r}.")
    return tuple(int(part) if isinstance(part, Integral) else float(part) for part in parts)


def clear_numbers(value: object, what: str) -> tuple[float, ...]:
    if isinstance(value, bool):
        raise refuse(what, f"clear= is the value to clear to, not {value}. Leave it out for the default.")
    parts = items(value.ravel() if isinstance(value, np.ndarray) else value)
    if not all(isinstance(part, Real | np.bool_ | None) for part in parts) or set(parts) == {None}:
        raise refuse(f"{what}: clear", f"needs a number, or one for each channel, not {value!r}.")
    return tuple(part.item() if isinstance(part, np.generic) else part for part in parts)


def is_bare(view: View) -> bool:
    """Whether it says no more than its name does."""
    options = view.mip, view.layer, view.rect, view.clear, view.resolve
    return options == (None,) * 5 and type(view) is View and not view.stencil


def as_written(view: View) -> str | View:
    return view.name if is_bare(view) else view
